//! Whether a method reads colour, as in Section 5.4 of Yao et al. (2020).

use super::{MethodError, Parameter, Params, Task};

pub(super) const COLOUR: Parameter = Parameter::choice(
    "colour",
    &["off", "on"],
    "Whether the classifier sees red, green and blue",
);

pub(super) fn is_on(params: &Params) -> bool {
    matches!(params.choice(COLOUR), Ok("on"))
}

/// The colour of each point, if it is `wanted`.
pub(super) fn colours<'a>(
    task: &Task<'a>,
    wanted: bool,
) -> Result<Option<&'a [[u8; 3]]>, MethodError> {
    let missing = || MethodError::Unsuitable("the scene has no colour".to_owned());
    wanted
        .then(|| task.cloud.colours.as_deref().ok_or_else(missing))
        .transpose()
}
