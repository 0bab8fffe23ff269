//! Progress bars on standard error, drawn only if that is a terminal.

use std::fmt::Write;

use indicatif::{
    HumanDuration, MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressState,
    ProgressStyle,
};

/// One bar with the time remaining. The default one is never drawn.
#[derive(Debug, Clone)]
pub struct Progress(ProgressBar);

impl Default for Progress {
    fn default() -> Self {
        Self(ProgressBar::hidden())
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
        Self(bar)
    }

    /// Begins a `stage`, such as `"points labelled"`, of `total` steps.
    pub fn start(&self, stage: &str, total: usize) {
        self.0.reset();
        self.0.set_length(total as u64);
        self.0.set_message(stage.to_owned());
    }

    /// Reports that `done` steps of the stage are finished in all.
    pub fn set(&self, done: usize) {
        self.0.set_position(done as u64);
    }

    /// Takes it off the screen. It goes on counting.
    pub(crate) fn hide(&self) {
        self.0.set_draw_target(ProgressDrawTarget::hidden());
    }

    /// The present stage, and the share of it that is done.
    pub(crate) fn stage(&self) -> (String, f32) {
        let total = self.0.length().unwrap_or(1).max(1);
        (self.0.message(), self.0.position() as f32 / total as f32)
    }

    /// Reports `steps` more finished steps. Any thread may call it.
    pub fn advance(&self, steps: usize) {
        self.0.inc(steps as u64);
    }
}

/// Before the first step there is nothing to estimate from.
fn time_left(state: &ProgressState, line: &mut dyn Write) {
    if state.pos() > 0 {
        write!(line, ", {:#} left", HumanDuration(state.eta())).ok();
    }
}
