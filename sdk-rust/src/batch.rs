//! Lets many tasks write to one stream, since the broker's cost is by the gRPC message.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};

use prost::Message;
use tokio::sync::{mpsc, oneshot};
use tokio_stream::Stream;

use crate::lock;

/// A batch passes this size only when it holds a single message.
pub const MAX_BYTES: usize = 1 << 20;
/// Few enough that the peer can start on one batch while the next is on its way.
const MAX_MESSAGES: usize = 64;
/// A message's tag and length within its batch, at most.
const FRAMING_BYTES: usize = 6;

enum Entry<M> {
    Message(M),
    /// Dropped when the stream has taken all that came before it.
    Marker(oneshot::Sender<()>),
}

#[derive(Default)]
struct Cork {
    is_set: bool,
    /// Of the stream, if it has a message and waits for the cork to go.
    waker: Option<Waker>,
}

pub fn queue<M>() -> (SendQueue<M>, Batches<M>) {
    let (sender, entries) = mpsc::unbounded_channel();
    let cork = Arc::<Mutex<Cork>>::default();
    let batches = Batches {
        entries,
        cork: cork.clone(),
        first: None,
        has_yielded: false,
    };
    (SendQueue { sender, cork }, batches)
}

pub struct SendQueue<M> {
    sender: mpsc::UnboundedSender<Entry<M>>,
    cork: Arc<Mutex<Cork>>,
}

impl<M> Clone for SendQueue<M> {
    fn clone(&self) -> Self {
        Self {
            sender: self.sender.clone(),
            cork: self.cork.clone(),
        }
    }
}

impl<M> SendQueue<M> {
    /// A message for a stream that has ended is dropped. The stream's reader learns why.
    pub fn push(&self, message: M) {
        let _ = self.sender.send(Entry::Message(message));
    }

    /// Starts no batch while `work` runs, so that what other threads push meanwhile travels together.
    pub fn corked(&self, work: impl FnOnce()) {
        lock(&self.cork).is_set = true;
        work();
        let Cork { waker, .. } = std::mem::take(&mut *lock(&self.cork));
        if let Some(waker) = waker {
            waker.wake();
        }
    }

    /// Waits until the stream has taken all that was pushed, which holds a producer to its pace.
    pub async fn drained(&self) {
        let (marker, dropped) = oneshot::channel();
        let _ = self.sender.send(Entry::Marker(marker));
        let _ = dropped.await;
    }
}

/// The messages in order, as many at a time as are ready and fit. It never waits on a timer for more.
pub struct Batches<M> {
    entries: mpsc::UnboundedReceiver<Entry<M>>,
    cork: Arc<Mutex<Cork>>,
    /// The message that the next batch starts with.
    first: Option<M>,
    /// Whether the tasks that were ready have had their turn to add to that batch.
    has_yielded: bool,
}

impl<M: Message + Unpin> Stream for Batches<M> {
    type Item = Vec<M>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Vec<M>>> {
        while self.first.is_none() {
            match ready!(self.entries.poll_recv(context)) {
                Some(Entry::Message(message)) => self.first = Some(message),
                Some(Entry::Marker(marker)) => drop(marker),
                None => return Poll::Ready(None),
            }
            self.has_yielded = false;
        }
        let mut cork = lock(&self.cork);
        if cork.is_set {
            cork.waker = Some(context.waker().clone());
            return Poll::Pending;
        }
        drop(cork);
        let has_yielded = std::mem::replace(&mut self.has_yielded, true);
        let Some(first) = self.first.take_if(|_| has_yielded) else {
            // Tokio runs a woken task next, so without this yield every message would leave alone.
            context.waker().wake_by_ref();
            return Poll::Pending;
        };
        let mut bytes = first.encoded_len() + FRAMING_BYTES;
        let mut batch = vec![first];
        while let Ok(entry) = self.entries.try_recv() {
            let Entry::Message(message) = entry else {
                continue;
            };
            bytes += message.encoded_len() + FRAMING_BYTES;
            if bytes > MAX_BYTES || batch.len() == MAX_MESSAGES {
                self.first = Some(message);
                break;
            }
            batch.push(message);
        }
        Poll::Ready(Some(batch))
    }
}

#[cfg(test)]
mod tests {
    use tokio_stream::StreamExt;

    use super::*;

    async fn batch_sizes(lengths: &[usize]) -> Vec<usize> {
        let (queue, batches) = super::queue();
        for length in lengths {
            queue.push("x".repeat(*length));
        }
        drop(queue);
        batches.map(|batch| batch.len()).collect().await
    }

    #[tokio::test]
    async fn what_is_ready_travels_together_within_the_limits() {
        assert_eq!(batch_sizes(&[1; 130]).await, [64, 64, 2]);
        let lengths = [1, 600_000, 600_000, 2_000_000, 1];
        assert_eq!(batch_sizes(&lengths).await, [2, 1, 1, 1]);
    }

    #[tokio::test]
    async fn nothing_leaves_a_corked_queue() {
        let (queue, mut batches) = super::queue::<u32>();
        let mut context = Context::from_waker(Waker::noop());
        queue.corked(|| {
            for message in 1..=3 {
                queue.push(message);
                assert!(Pin::new(&mut batches).poll_next(&mut context).is_pending());
            }
        });
        assert_eq!(batches.next().await, Some(vec![1, 2, 3]));
    }
}
