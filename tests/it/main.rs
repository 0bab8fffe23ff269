//! End-to-end tests. They are one binary because each binary is slow to link.

mod bad_input;
mod cameras;
mod classic;
mod command_line;
mod determinism;
mod faults;
mod fetch;
mod figures;
mod kitti;
mod knowledge;
mod knowledge_commands;
mod labelling;
mod long_runs;
mod matrix;
mod missing_scenes;
mod multiscale;
mod multiview;
mod networks;
mod oakland;
mod outputs;
mod runner;
mod scenes;
mod server;
mod stored_runs;
mod support;
