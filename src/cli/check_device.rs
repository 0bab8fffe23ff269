//! `pointbench check-device`

use super::console::{print, tell};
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
        if let Some(cost) = device.update_cost(architecture, device.batched_runs(0))? {
            let megabytes = (cost.bytes / cost.networks) as f64 / 1e6;
            tell(&format!(
                "{network}: one update of {} runs takes {} launches, which write {megabytes:.1} MB for each run",
                cost.networks, cost.launches
            ));
        }
    }
    if all_hold {
        Ok(())
    } else {
        Err(CliError::Disagreement(device))
    }
}
