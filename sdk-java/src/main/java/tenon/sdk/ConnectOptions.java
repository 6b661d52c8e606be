package tenon.sdk;

import com.sun.security.auth.module.UnixSystem;
import io.grpc.ChannelCredentials;
import io.grpc.InsecureChannelCredentials;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.TlsChannelCredentials;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.netty.channel.ChannelOption;
import io.grpc.netty.shaded.io.netty.channel.EventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.MultiThreadIoEventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.nio.NioIoHandler;
import io.grpc.netty.shaded.io.netty.channel.socket.nio.NioDomainSocketChannel;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/**
 * Says which broker to reach, and as whom. With nothing set, that is the operator of the home
 * folder.
 */
public final class ConnectOptions {
  /**
   * The folders that can hold a socket: short enough, and with nothing that means more in a gRPC
   * target.
   */
  private static final Pattern SOCKET_FOLDER = Pattern.compile("[\\w./-]{1,85}");

  private static final Pattern HOST_AND_PORT =
      Pattern.compile("(\\[[\\da-fA-F:.]+]|[\\w.-]+):\\d{1,5}");
  private static final String TLS = "tls://";
  private static final EventLoopGroup UNIX_SOCKETS =
      new MultiThreadIoEventLoopGroup(1, Threads.named("tenon-io"), NioIoHandler.newFactory());

  private Optional<String> address = variable("TENON_ADDRESS");
  private Optional<String> token = variable("TENON_TOKEN");
  private Optional<String> as = Optional.empty();
  private Optional<Path> ca = Optional.empty();
  private Optional<Path> certificate = Optional.empty();
  private Optional<Path> key = Optional.empty();

  /** Starts from the environment. */
  public ConnectOptions() {}

  /**
   * Sets a gRPC target or "tls://HOST:PORT". By default it is TENON_ADDRESS, else the operator's
   * socket.
   */
  public ConnectOptions address(String value) {
    address = Optional.of(value);
    return this;
  }

  /**
   * Sets the token, which is TENON_TOKEN by default. The operator's socket needs none, which is an
   * empty one.
   */
  public ConnectOptions token(String value) {
    token = Optional.of(value).filter(text -> !text.isEmpty());
    return this;
  }

  /** Lowers the operator to "client:NAME". */
  public ConnectOptions as(String name) {
    as = Optional.of(name);
    return this;
  }

  /**
   * Names the PEM file of the daemon's authority. By default it is TENON_TLS_CA, else the system's.
   */
  public ConnectOptions tlsCa(Path file) {
    ca = Optional.of(file);
    return this;
  }

  /**
   * Names the PEM files of a client certificate and its PKCS #8 key; by default TENON_TLS_CERT and
   * TENON_TLS_KEY.
   */
  public ConnectOptions tlsCertificate(Path certificateFile, Path keyFile) {
    certificate = Optional.of(certificateFile);
    key = Optional.of(keyFile);
    return this;
  }

  static Optional<String> variable(String name) {
    return Optional.ofNullable(System.getenv(name)).filter(value -> !value.isEmpty());
  }

  Metadata headers() {
    Metadata headers = new Metadata();
    token.ifPresent(value -> headers.put(Connection.header("authorization"), "Bearer " + value));
    as.ifPresent(name -> headers.put(Connection.header("tenon-as"), name));
    return headers;
  }

  NettyChannelBuilder channelBuilder() {
    String target = address.orElseGet(ConnectOptions::operatorAddress);
    ChannelCredentials credentials = credentials(target);
    if (target.startsWith("unix:")) {
      // The JDK's own Unix sockets work on Linux and on macOS, which gRPC's native transport does
      // not.
      return NettyChannelBuilder.forAddress(
              UnixDomainSocketAddress.of(target.replaceFirst("^unix:(//)?", "")), credentials)
          .channelType(NioDomainSocketChannel.class, UnixDomainSocketAddress.class)
          .eventLoopGroup(UNIX_SOCKETS)
          .withOption(ChannelOption.SO_KEEPALIVE, null)
          .overrideAuthority("localhost");
    }
    if (!target.startsWith(TLS)) {
      return overTcp(target, credentials);
    }
    String endpoint = target.substring(TLS.length());
    if (!HOST_AND_PORT.matcher(endpoint).matches()) {
      throw new TenonException(Status.Code.INVALID_ARGUMENT, target + " is not tls://HOST:PORT")
          .withReason(Reason.INVALID_ADDRESS);
    }
    return overTcp(endpoint, credentials);
  }

  /** A broker whose machine is gone closes no connection, so only a ping can end a wait for it. */
  private static NettyChannelBuilder overTcp(String target, ChannelCredentials credentials) {
    return NettyChannelBuilder.forTarget(target, credentials)
        .keepAliveTime(10, TimeUnit.SECONDS)
        .keepAliveTimeout(20, TimeUnit.SECONDS);
  }

  private ChannelCredentials credentials(String target) {
    Optional<Path> caFile = tlsFile(ca, "TENON_TLS_CA", target);
    Optional<Path> certificateFile = tlsFile(certificate, "TENON_TLS_CERT", target);
    Optional<Path> keyFile = tlsFile(key, "TENON_TLS_KEY", target);
    if (!target.startsWith(TLS)) {
      if (caFile.or(() -> certificateFile).or(() -> keyFile).isPresent()) {
        throw invalidTls(
            "TLS files are set, but " + target + " would not be encrypted: use tls://HOST:PORT");
      }
      return InsecureChannelCredentials.create();
    }
    if (certificateFile.isPresent() != keyFile.isPresent()) {
      throw invalidTls(
          "A client certificate and its key go together (TENON_TLS_CERT and TENON_TLS_KEY)");
    }
    try {
      TlsChannelCredentials.Builder tls = TlsChannelCredentials.newBuilder();
      if (caFile.isPresent()) {
        tls.trustManager(caFile.get().toFile());
      }
      if (certificateFile.isPresent()) {
        tls.keyManager(certificateFile.get().toFile(), keyFile.get().toFile());
      }
      return tls.build();
    } catch (IOException fault) {
      throw invalidTls("A TLS file cannot be used: " + fault.getMessage());
    }
  }

  /** The variables are for remote daemons, and must not keep a program from the local one. */
  private static Optional<Path> tlsFile(Optional<Path> given, String name, String target) {
    return target.startsWith("unix:") ? given : given.or(() -> variable(name).map(Path::of));
  }

  private static TenonException invalidTls(String message) {
    return new TenonException(Status.Code.INVALID_ARGUMENT, message).withReason(Reason.INVALID_TLS);
  }

  private static String operatorAddress() {
    Path home =
        variable("TENON_HOME")
            .map(Path::of)
            .orElseGet(
                () -> Path.of(variable("HOME").orElse(System.getProperty("user.home")), ".tenon"))
            .toAbsolutePath()
            .normalize();
    Path folder = home.resolve("run");
    return "unix://"
        + (SOCKET_FOLDER.matcher(folder.toString()).matches() ? folder : folderInTmp(home))
            .resolve("operator.sock");
  }

  private static Path folderInTmp(Path home) {
    long user = new UnixSystem().getUid();
    try {
      byte[] digest =
          MessageDigest.getInstance("SHA-256")
              .digest(home.toString().getBytes(StandardCharsets.UTF_8));
      Path folder = Path.of("/tmp/tenon-" + user + "-" + HexFormat.of().formatHex(digest, 0, 8));
      // Anyone can make a folder in /tmp first, and would then be sent the operator's secrets.
      LinkOption itself = LinkOption.NOFOLLOW_LINKS;
      if (Files.exists(folder, itself)
          && !(Files.isDirectory(folder, itself)
              && Files.getAttribute(folder, "unix:uid", itself).equals((int) user))) {
        throw new TenonException(
                Status.Code.PERMISSION_DENIED,
                folder + " belongs to someone else, so it cannot hold the sockets")
            .withReason(Reason.SOCKET_DIR_NOT_OWNED);
      }
      return folder;
    } catch (IOException | NoSuchAlgorithmException fault) {
      throw new TenonException(
          Status.Code.FAILED_PRECONDITION,
          "Cannot find the sockets of " + home + ": " + fault,
          fault);
    }
  }
}
