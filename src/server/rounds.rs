//! One thread runs a model for many callers, in rounds.
//!
//! A round takes a sentence from every caller that is waiting, then more from each in turn until
//! it is full. So callers share batches, and nobody waits for a long job to end. A round that has
//! begun takes no newcomers.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::Instant;

/// Callers that were just answered tend to ask again at once, and without them the next round
/// would be half empty. It waits for them for up to this share of the last round's time.
const LINGER_SHARE: u32 = 20;

/// Whether anyone still waits for a piece of work. The default is nobody.
#[derive(Clone, Default)]
pub struct Interest(Weak<()>);

impl Interest {
    /// Lasts as long as `holder`.
    pub fn of(holder: &Arc<()>) -> Self {
        Interest(Arc::downgrade(holder))
    }

    pub fn is_gone(&self) -> bool {
        self.0.strong_count() == 0
    }
}

/// An input of a model.
pub trait Item: Send + 'static {
    /// The length of its text, which stands for its cost.
    fn bytes(&self) -> usize;
}

impl Item for (String, String) {
    fn bytes(&self) -> usize {
        self.0.len() + self.1.len()
    }
}

/// One caller's items.
struct Order<I, O> {
    /// With their places, longest last. Neighbours in a round then take about as long.
    waiting: Vec<(usize, I)>,
    answers: Vec<(usize, O)>,
    interest: Interest,
    reply: Sender<Vec<O>>,
}

/// The way to a model's thread, which ends when this is dropped.
pub struct Rounds<I, O> {
    orders: Sender<Order<I, O>>,
    thread: JoinHandle<()>,
}

impl<I: Item, O: Send + 'static> Rounds<I, O> {
    /// `run` returns an answer for each item of a round of about `bytes`.
    pub fn start(
        bytes: usize,
        run: impl FnMut(&[I]) -> Vec<O> + Send + 'static,
    ) -> std::io::Result<Self> {
        let (orders, inbox) = channel();
        let thread = thread::Builder::new().spawn(move || serve(&inbox, bytes, run))?;
        Ok(Rounds { orders, thread })
    }

    /// Waits for the answers, in order. There are none if the interest or the thread has ended.
    pub fn ask(&self, items: Vec<I>, interest: &Interest) -> Option<Vec<O>> {
        let (order, answers) = Order::new(items, interest.clone());
        self.orders.send(order).ok()?;
        answers.recv().ok()
    }

    pub fn is_running(&self) -> bool {
        !self.thread.is_finished()
    }
}

impl<I: Item, O> Order<I, O> {
    fn new(items: Vec<I>, interest: Interest) -> (Self, Receiver<Vec<O>>) {
        let mut waiting: Vec<_> = items.into_iter().enumerate().collect();
        waiting.sort_by_key(|(_, item)| item.bytes());
        let (reply, answers) = channel();
        (Order { waiting, answers: Vec::new(), interest, reply }, answers)
    }
}

fn serve<I: Item, O>(
    inbox: &Receiver<Order<I, O>>,
    bytes: usize,
    mut run: impl FnMut(&[I]) -> Vec<O>,
) {
    let mut open = Vec::new();
    let (mut expected, mut deadline) = (0, Instant::now());
    loop {
        if open.is_empty() {
            let Ok(order) = inbox.recv() else { return };
            open.push(order);
        }
        while open.len() < expected
            && let Ok(order) = inbox.recv_timeout(deadline - Instant::now())
        {
            open.push(order);
        }
        open.extend(inbox.try_iter());
        open.retain(|order| !order.interest.is_gone());

        let start = Instant::now();
        let (owners, items) = deal(&mut open, bytes);
        if !items.is_empty() {
            for ((owner, place), answer) in owners.into_iter().zip(run(&items)) {
                open[owner].answers.push((place, answer));
            }
        }
        open.extend(inbox.try_iter());
        (expected, deadline) = (open.len(), Instant::now() + start.elapsed() / LINGER_SHARE);
        for mut order in open.extract_if(.., |order| order.waiting.is_empty()) {
            order.answers.sort_by_key(|&(place, _)| place);
            // The caller may have left.
            _ = order.reply.send(order.answers.into_iter().map(|(_, answer)| answer).collect());
        }
    }
}

/// Takes the items of a round, each with its order and its place in that order.
fn deal<I: Item, O>(open: &mut [Order<I, O>], bytes: usize) -> (Vec<(usize, usize)>, Vec<I>) {
    let (mut owners, mut items, mut taken) = (Vec::new(), Vec::new(), 0);
    while taken < bytes && open.iter().any(|order| !order.waiting.is_empty()) {
        for (owner, order) in open.iter_mut().enumerate() {
            let Some((place, item)) = order.waiting.pop() else { continue };
            // Even the shortest text takes rows in a step.
            taken += item.bytes().max(32);
            owners.push((owner, place));
            items.push(item);
        }
    }
    (owners, items)
}

/// Runs `items` together, and halves them after a failure until it belongs to single ones, so
/// that one caller's text cannot fail another's.
pub fn isolating<I, O, E>(
    items: &[I],
    run: &mut impl FnMut(&[I]) -> Result<Vec<O>, E>,
) -> Vec<Result<O, E>> {
    if items.is_empty() {
        return Vec::new();
    }
    match run(items) {
        Ok(answers) => answers.into_iter().map(Ok).collect(),
        Err(error) if items.len() == 1 => vec![Err(error)],
        Err(_) => {
            let halves = items.chunks(items.len().div_ceil(2));
            halves.flat_map(|half| isolating(half, run)).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Item for usize {
        fn bytes(&self) -> usize {
            100 + self % 7
        }
    }

    /// Doubles numbers, four to a round. It shows each round, then waits to be let go.
    struct Stepped {
        rounds: Rounds<usize, usize>,
        shown: Receiver<Vec<usize>>,
        go: Sender<()>,
    }

    impl Stepped {
        fn new() -> Self {
            let ((show, shown), (go, gate)) = (channel(), channel());
            let run = move |items: &[usize]| {
                _ = show.send(items.to_vec());
                _ = gate.recv();
                items.iter().map(|item| 2 * item).collect()
            };
            Stepped { rounds: Rounds::start(400, run).unwrap(), shown, go }
        }

        fn order(&self, items: Vec<usize>, holder: &Arc<()>) -> Receiver<Vec<usize>> {
            let (order, answers) = Order::new(items, Interest::of(holder));
            self.rounds.orders.send(order).unwrap();
            answers
        }

        fn next_round(&self) -> Vec<usize> {
            self.go.send(()).unwrap();
            self.shown.recv().unwrap()
        }
    }

    #[test]
    fn newcomers_share_the_next_round_of_a_long_job() {
        let (model, holder) = (Stepped::new(), Arc::new(()));
        let long = model.order((0..100).collect(), &holder);
        assert_eq!(model.shown.recv().unwrap().len(), 4);
        let short = [500, 600].map(|item| model.order(vec![item], &holder));
        let round = model.next_round();
        assert!(round.len() == 4 && round.contains(&500) && round.contains(&600), "{round:?}");

        model.next_round();
        assert_eq!(short.map(|answers| answers.try_recv().unwrap()), [[1000], [1200]]);
        assert!(long.try_recv().is_err());
        drop(model.go);
        assert_eq!(long.recv().unwrap(), (0..200).step_by(2).collect::<Vec<_>>());
    }

    #[test]
    fn work_that_nobody_waits_for_is_dropped() {
        let (model, leaver, stayer) = (Stepped::new(), Arc::new(()), Arc::new(()));
        let abandoned = model.order((0..100).collect(), &leaver);
        model.shown.recv().unwrap();
        let _wanted = model.order(vec![500], &stayer);
        drop(leaver);
        assert_eq!(model.next_round(), [500]);
        assert!(abandoned.recv().is_err());
    }

    #[test]
    fn a_failure_reaches_only_its_own_item() {
        let mut run = |items: &[u8]| if items.contains(&3) { Err(()) } else { Ok(items.to_vec()) };
        assert_eq!(isolating(&[1, 2, 3, 4, 5], &mut run), [Ok(1), Ok(2), Err(()), Ok(4), Ok(5)]);
    }
}
