//! Lets many tasks write to one stream, since the broker's cost is by the gRPC message.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use prost::Message;
use tokio::sync::{mpsc, oneshot};
use tokio_stream::Stream;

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

pub fn queue<M>() -> (SendQueue<M>, Batches<M>) {
    let (sender, entries) = mpsc::unbounded_channel();
    let batches = Batches {
        entries,
        first: None,
    };
    (SendQueue(sender), batches)
}

pub struct SendQueue<M>(mpsc::UnboundedSender<Entry<M>>);

impl<M> Clone for SendQueue<M> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<M> SendQueue<M> {
    /// A message for a stream that has ended is dropped. The stream's reader learns why.
    pub fn push(&self, message: M) {
        let _ = self.0.send(Entry::Message(message));
    }

    /// Waits until the stream has taken all that was pushed, which holds a producer to its pace.
    pub async fn drained(&self) {
        let (marker, dropped) = oneshot::channel();
        let _ = self.0.send(Entry::Marker(marker));
        let _ = dropped.await;
    }
}

/// The messages in order, as many at a time as are ready and fit. It never waits on a timer for more.
pub struct Batches<M> {
    entries: mpsc::UnboundedReceiver<Entry<M>>,
    /// The message that the next batch starts with.
    first: Option<M>,
}

impl<M: Message + Unpin> Stream for Batches<M> {
    type Item = Vec<M>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Vec<M>>> {
        let Some(first) = self.first.take() else {
            match ready!(self.entries.poll_recv(context)) {
                Some(Entry::Message(message)) => self.first = Some(message),
                Some(Entry::Marker(marker)) => drop(marker),
                None => return Poll::Ready(None),
            }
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
}
