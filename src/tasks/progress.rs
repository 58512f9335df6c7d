//! Reports segments as finished while the engine finishes their sentences.

pub(super) struct Progress<'a> {
    report: &'a mut dyn FnMut(usize),
    segments: usize,
    sentences: usize,
    finished: usize,
    reported: usize,
}

impl<'a> Progress<'a> {
    pub fn new(report: &'a mut dyn FnMut(usize), segments: usize, sentences: usize) -> Self {
        Progress { report, segments, sentences, finished: 0, reported: 0 }
    }

    /// Counts one sentence. The last segment is held back for [`Progress::finish`], since checks follow.
    pub fn advance(&mut self) {
        self.finished += 1;
        self.report_up_to(self.segments * self.finished.min(self.sentences) / (self.sentences + 1));
    }

    pub fn finish(mut self) {
        self.report_up_to(self.segments);
    }

    fn report_up_to(&mut self, done: usize) {
        if done > self.reported {
            (self.report)(done - self.reported);
            self.reported = done;
        }
    }
}
