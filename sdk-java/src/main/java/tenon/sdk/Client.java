package tenon.sdk;

/**
 * Uses a broker from outside. It dials when it is first used, and again whenever the connection was
 * lost.
 */
public final class Client extends Services implements AutoCloseable {
  private Client(Connection connection) {
    super(connection, "", "");
  }

  /** Goes by TENON_ADDRESS and TENON_TOKEN, else by the home folder's socket. */
  public static Client connect() {
    return connect(new ConnectOptions());
  }

  /** Makes a client of the broker that the options name. */
  public static Client connect(ConnectOptions options) {
    return new Client(new Connection(options));
  }

  /** Cancels whatever is open. */
  @Override
  public void close() {
    connection.close();
  }
}
