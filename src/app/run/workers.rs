//! The threads that the daemon cannot do without.

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

pub struct Workers {
    sender: UnboundedSender<()>,
    ended: UnboundedReceiver<()>,
    running: usize,
}

/// Tells of its thread's end, even by a panic.
struct EndNotice(UnboundedSender<()>);

impl Drop for EndNotice {
    fn drop(&mut self) {
        let _ = self.0.send(());
    }
}

impl Workers {
    pub fn new() -> Self {
        let (sender, ended) = unbounded_channel();
        Self {
            sender,
            ended,
            running: 0,
        }
    }

    pub fn spawn(&mut self, work: impl FnOnce() + Send + 'static) {
        let notice = EndNotice(self.sender.clone());
        self.running += 1;
        std::thread::spawn(move || {
            work();
            drop(notice);
        });
    }

    pub async fn one_has_ended(&mut self) {
        self.ended.recv().await;
        self.running -= 1;
    }

    pub async fn all_have_ended(&mut self) {
        while self.running > 0 {
            self.one_has_ended().await;
        }
    }
}
