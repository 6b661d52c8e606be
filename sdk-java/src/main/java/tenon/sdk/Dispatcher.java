package tenon.sdk;

import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;

/**
 * Starts tasks in order, on as few threads as it can, since waking a thread costs more than a small
 * call does. A thread that takes a task and leaves others waiting first makes sure that a spare
 * thread is on its way. So a task that blocks holds up no other, and quick ones are mostly done
 * before the spare arrives.
 */
final class Dispatcher {
  private final Queue<Runnable> waiting = new ArrayDeque<>();

  /** Whether a thread has been asked for, and has not yet looked at the queue. */
  private boolean spareIsComing;

  void execute(Runnable task) {
    executeAll(List.of(task));
  }

  void executeAll(List<Runnable> tasks) {
    boolean needsSpare;
    synchronized (this) {
      waiting.addAll(tasks);
      needsSpare = claimSpare();
    }
    if (needsSpare) {
      startSpare();
    }
  }

  /** Adds a task and wakes no thread. Only a task that is about to return may call this. */
  synchronized void executeOnReturn(Runnable task) {
    waiting.add(task);
  }

  private boolean claimSpare() {
    if (spareIsComing || waiting.isEmpty()) {
      return false;
    }
    spareIsComing = true;
    return true;
  }

  private void startSpare() {
    try {
      Threads.POOL.execute(this::work);
    } catch (OutOfMemoryError noThread) {
      // The tasks stay in the queue, for the next thread that is free.
      synchronized (this) {
        spareIsComing = false;
      }
      ActivePlugin.log("Cannot start a thread", noThread);
    }
  }

  private void work() {
    for (Runnable task = take(true); task != null; task = take(false)) {
      try {
        task.run();
      } catch (RuntimeException | Error thrown) {
        // This thread may be the only one that knows of the remaining tasks.
        ActivePlugin.log("A task of the SDK failed", thrown);
      }
    }
  }

  private Runnable take(boolean hasJustArrived) {
    Runnable task;
    boolean needsSpare;
    synchronized (this) {
      spareIsComing &= !hasJustArrived;
      task = waiting.poll();
      needsSpare = claimSpare();
    }
    if (needsSpare) {
      startSpare();
    }
    return task;
  }
}
