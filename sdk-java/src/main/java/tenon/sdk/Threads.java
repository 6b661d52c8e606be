package tenon.sdk;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;

/** The SDK's threads. None of them keeps a program from ending. */
final class Threads {
  /** It needs no bound of its own, since the broker limits how many calls are open. */
  static final ExecutorService POOL = Executors.newCachedThreadPool(named("tenon"));

  private Threads() {}

  static ThreadFactory named(String name) {
    return task -> {
      Thread thread = new Thread(task, name);
      thread.setDaemon(true);
      return thread;
    };
  }
}
