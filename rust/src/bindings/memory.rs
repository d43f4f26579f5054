//! How much memory this process can still get.

use pyo3::prelude::*;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// The bytes of memory that this process could still get. On Linux that allows for the limit of
/// its control group, which is how containers, Slurm and systemd set theirs.
#[pyfunction]
pub fn available_memory() -> u64 {
    // Where the platform does not say, nothing is refused.
    measure().unwrap_or(u64::MAX)
}

fn measure() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let free = Some(system.available_memory()).filter(|&bytes| bytes > 0)?;
    // The group's own count of free memory treats the page cache as used.
    let in_group = own_group(&mut system).map(|group| group.total_memory.saturating_sub(group.rss));
    Some(in_group.map_or(free, |left| left.min(free)))
}

fn own_group(system: &mut System) -> Option<sysinfo::CGroupLimits> {
    let pid = sysinfo::get_current_pid().ok()?;
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, nothing);
    system.process(pid)?.cgroup_limits().or_else(|| system.cgroup_limits())
}
