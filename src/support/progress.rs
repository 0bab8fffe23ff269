//! Progress bars on standard error, drawn only if that is a terminal.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use indicatif::{
    HumanDuration, MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressState,
    ProgressStyle,
};

/// One bar with the time remaining. The default one is never drawn.
#[derive(Debug, Clone)]
pub struct Progress {
    bar: ProgressBar,
    is_cancelled: Arc<AtomicBool>,
}

impl Default for Progress {
    fn default() -> Self {
        Self {
            bar: ProgressBar::hidden(),
            is_cancelled: Arc::default(),
        }
    }
}

impl Progress {
    /// Adds a bar called `title` to `screen`. It disappears when dropped.
    pub fn on(screen: &MultiProgress, title: String) -> Self {
        let style = ProgressStyle::with_template("{prefix} [{bar:24}] {percent:>3}% {msg}{left}")
            .expect("the template is valid")
            .with_key("left", time_left)
            .progress_chars("=> ");
        let bar = screen.add(
            ProgressBar::new(1)
                .with_style(style)
                .with_prefix(title)
                .with_finish(ProgressFinish::AndClear),
        );
        bar.tick();
        Self {
            bar,
            ..Self::default()
        }
    }

    /// Ends the work that reports here, by a silent panic at its next report.
    pub(crate) fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }

    fn bar(&self) -> &ProgressBar {
        if self.is_cancelled() {
            std::panic::resume_unwind(Box::new("it was cancelled"));
        }
        &self.bar
    }

    /// Begins a `stage`, such as `"points labelled"`, of `total` steps.
    pub fn start(&self, stage: &str, total: usize) {
        self.bar().reset();
        self.bar().set_length(total as u64);
        self.bar().set_message(stage.to_owned());
    }

    /// Reports that `done` steps of the stage are finished in all.
    pub fn set(&self, done: usize) {
        self.bar().set_position(done as u64);
    }

    /// Takes it off the screen. It goes on counting.
    pub(crate) fn hide(&self) {
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
    }

    /// The present stage, and the share of it that is done.
    pub(crate) fn stage(&self) -> (String, f32) {
        let total = self.bar.length().unwrap_or(1).max(1);
        (
            self.bar.message(),
            self.bar.position() as f32 / total as f32,
        )
    }

    /// Reports `steps` more finished steps. Any thread may call it.
    pub fn advance(&self, steps: usize) {
        self.bar().inc(steps as u64);
    }
}

/// Before the first step there is nothing to estimate from.
fn time_left(state: &ProgressState, line: &mut dyn Write) {
    if state.pos() > 0 {
        write!(line, ", {:#} left", HumanDuration(state.eta())).ok();
    }
}
