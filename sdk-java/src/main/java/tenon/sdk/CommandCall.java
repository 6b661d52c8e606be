package tenon.sdk;

import com.google.protobuf.ByteString;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import tenon.v1.CommandOutput;
import tenon.v1.RunCommand;

/** One run of a plugin's command. Ctrl-C interrupts its thread. */
public final class CommandCall extends Call {
  private static final int CHUNK_BYTES = 64 * 1024;

  private final RunCommand command;
  private final PrintStream out;
  private final PrintStream err;

  CommandCall(ActivePlugin plugin, Request request, RunCommand command) {
    super(plugin, request, command.getContext(), false);
    this.command = command;
    out = stream(request, bytes -> CommandOutput.newBuilder().setStdout(bytes).build());
    err = stream(request, bytes -> CommandOutput.newBuilder().setStderr(bytes).build());
  }

  /** Gives what followed the command's name, --help included. */
  public List<String> args() {
    return command.getArgsList();
  }

  /** Gives the folder where the user ran the command. */
  public Path workingDirectory() {
    return Path.of(command.getWorkingDirectory());
  }

  /**
   * Gives the user's standard output. It goes no faster than the user reads, and throws once the
   * command is cancelled.
   */
  public PrintStream out() {
    return out;
  }

  /** Gives the user's standard error, which behaves as {@link #out} does. */
  public PrintStream err() {
    return err;
  }

  private static PrintStream stream(Request request, Function<ByteString, CommandOutput> wrap) {
    OutputStream sink =
        new OutputStream() {
          @Override
          public void write(int value) {
            write(new byte[] {(byte) value}, 0, 1);
          }

          @Override
          public void write(byte[] bytes, int offset, int length) {
            for (int done = 0; done < length; done += CHUNK_BYTES) {
              request.output(
                  wrap.apply(
                      ByteString.copyFrom(
                          bytes, offset + done, Math.min(CHUNK_BYTES, length - done))));
            }
          }
        };
    return new PrintStream(sink, false, StandardCharsets.UTF_8);
  }
}
