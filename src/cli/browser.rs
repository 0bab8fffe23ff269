//! What `annotate` and `view` share: the port, the address and the browser.

use clap::Args;

use super::console::{print, tell};
use crate::viewer::{Addresses, Listener};

#[derive(Args)]
pub(super) struct Browser {
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Print the address, and start no browser
    #[arg(long)]
    no_open: bool,
}

impl Browser {
    /// Runs a `server` that prints its address and opens it.
    pub fn serve<T>(&self, server: impl FnOnce(Listener) -> T) -> T {
        let announce = |Addresses { page, single_use }: &Addresses| {
            if print(&format!("{page}\n")).is_err() {
                tell(page);
            }
            tell("Open this address in a browser, if none opens. Ctrl-C stops pointbench.");
            if !self.no_open {
                // That line has already said what to do if this fails.
                open::that_in_background(single_use);
            }
        };
        server(Listener {
            port: self.port,
            announce: &announce,
        })
    }
}
