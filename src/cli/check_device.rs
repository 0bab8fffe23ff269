//! `pointbench check-device`

use super::console::print;
use super::error::CliError;
use super::options::{Hardware, announce};
use crate::nn::Architecture;

pub(super) fn run(hardware: &Hardware) -> Result<(), CliError> {
    let device = hardware.start()?;
    announce(&device);
    print("network,quantity,relative_error,tolerance\n")?;
    let mut all_hold = true;
    for (network, architecture) in [
        ("compact", Architecture::Compact),
        ("paper", Architecture::Paper),
    ] {
        for agreement in device.agreement_with_cpu(architecture)? {
            print(&format!(
                "{network},{},{:.1e},{:.0e}\n",
                agreement.quantity, agreement.error, agreement.tolerance
            ))?;
            all_hold &= agreement.holds();
        }
    }
    if all_hold {
        Ok(())
    } else {
        Err(CliError::Disagreement(device))
    }
}
