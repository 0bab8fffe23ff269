//! Whether a method reads colour, as in Section 5.4 of Yao et al. (2020).

use crate::cloud::{Channel, Cloud};
use crate::config;
use crate::engine::Setup;

config! {
    /// The key `colour`.
    #[derive(Copy)]
    pub struct Colour {
        /// Whether the classifier sees red, green and blue
        is_on: bool = false, key("colour");
    }
}

impl Colour {
    /// Requires a cloud with colour, if it is on.
    pub fn prepare(self, setup: &mut Setup) {
        if self.is_on {
            setup.require_colour();
        }
    }

    /// What a model needs of a cloud.
    pub fn channels(self) -> Vec<Channel> {
        Vec::from_iter(self.is_on.then_some(Channel::Colour))
    }

    /// The colour of each point, if it is on.
    pub fn of(self, cloud: &Cloud) -> Option<&[[u8; 3]]> {
        cloud.colours.as_deref().filter(|_| self.is_on)
    }
}
