//! Fetching, from a server of the tests' own. No command here may name a built-in scene that has addresses.

use std::fs;
use std::io::Cursor;
use std::process::{Command, Stdio};

use sevenz_rust2::{ArchiveEntry, ArchiveWriter, SourceReader};
use sha2::{Digest, Sha256};

use crate::server::{Reply, Server};
use crate::support::{CATALOGUE, Workspace, assert_contains, scan, zip};

const MEMBER: &str = "testing\\scan.xyz_label_conf";
const CACHED: &str = "cache/data/yard/testing/scan.xyz_label_conf";
const FETCH: &str = "data fetch yard";
const RUN: &str = "run --dataset yard --method forest --seeds 1 --device cpu --threads 1";

/// The scene `yard`, which only the server has.
struct Remote {
    server: Server,
    workspace: Workspace,
}

impl Remote {
    /// `keys` are those of the download besides its address.
    fn new(name: &str, content: Vec<u8>, keys: &str) -> Self {
        let (server, workspace) = (Server::start(), Workspace::new(""));
        server.state().files.insert(name.into(), content);
        fs::remove_dir_all(workspace.path("data/yard")).unwrap();
        let entry = format!(
            "radius = 0.5\nobtain = 'Ask the yard.'\ndownloads = [{{ url = '{}/{name}'{keys} }}]",
            server.url
        );
        workspace.write("catalogue.toml", &CATALOGUE.replace("radius = 0.5", &entry));
        Self { server, workspace }
    }

    fn zipped() -> Self {
        Self::new("yard.zip", zip(&[(MEMBER, &scan())]), "")
    }

    fn program(&self, arguments: &str) -> Command {
        let mut program = self
            .workspace
            .program(&format!("{arguments} --catalogue catalogue.toml"));
        program
            .env_remove("POINTBENCH_OFFLINE")
            .env("NO_PROXY", "127.0.0.1")
            .env("no_proxy", "127.0.0.1");
        program
    }

    #[track_caller]
    fn expect(&self, arguments: &str, code: i32, parts: &[&str]) {
        let exit = self.program(arguments).output().unwrap();
        let printed = String::from_utf8([exit.stdout, exit.stderr].concat()).unwrap();
        assert_eq!(exit.status.code(), Some(code), "{printed}");
        assert_contains(&printed, parts);
    }

    #[track_caller]
    fn expect_refusal(&self, cause: &str) {
        self.expect(FETCH, 1, &[cause, "Ask the yard."]);
        assert!(!self.workspace.path("cache/data").exists());
    }

    fn offsets(&self) -> Vec<usize> {
        self.server.state().offsets.clone()
    }
}

fn sha256(content: &[u8]) -> String {
    let digits: String = Sha256::digest(content)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    format!(", sha256 = '{digits}'")
}

#[test]
fn run_fetches_once_and_never_with_a_data_folder_or_offline() {
    let remote = Remote::zipped();
    remote.expect(
        &format!("{RUN} --data-dir data"),
        1,
        &["not run", "data fetch yard"],
    );
    remote.expect("data verify yard", 1, &["yard: missing"]);
    remote.expect("data list", 0, &["missing, can be fetched"]);
    assert!(
        !remote
            .program(RUN)
            .env("POINTBENCH_OFFLINE", "1")
            .output()
            .unwrap()
            .status
            .success()
    );
    assert!(remote.offsets().is_empty());

    remote.expect(RUN, 0, &["downloading http://127.0.0.1", "1 runs done"]);
    remote.expect(RUN, 0, &["1 reused"]);
    assert_eq!(remote.offsets(), [0]);
    assert_eq!(
        fs::read_dir(remote.workspace.path("cache/downloads"))
            .unwrap()
            .count(),
        1,
        "only the lock stays"
    );
}

#[test]
fn a_broken_download_goes_on_from_where_it_stopped_even_in_another_process() {
    let remote = Remote::zipped();
    remote.server.state().script = vec![
        Reply::Status(503),
        Reply::CutAfter(100),
        Reply::CutAfter(50),
        Reply::Status(403),
    ];
    remote.expect_refusal("the server answered 403");
    remote.expect(FETCH, 0, &["yard: ok: 80 points"]);
    assert_eq!(remote.offsets(), [0, 0, 100, 150, 150]);
}

#[test]
fn a_download_starts_again_if_the_server_cannot_resume_or_the_file_has_changed() {
    let remote = Remote::zipped();
    remote.server.state().script = vec![
        Reply::CutAfter(90),
        Reply::Status(416),
        Reply::CutAfter(100),
        Reply::Whole,
    ];
    remote.expect(FETCH, 0, &["yard: ok"]);
    assert_eq!(remote.offsets(), [0, 90, 0, 100]);

    let remote = Remote::zipped();
    remote.server.state().script = vec![Reply::CutAfter(100), Reply::Status(404)];
    remote.expect_refusal("404");
    let changed = zip(&[("readme.txt", "new"), (MEMBER, &scan())]);
    remote
        .server
        .state()
        .files
        .insert("yard.zip".into(), changed);
    remote.expect(FETCH, 0, &["yard: ok"]);
}

#[test]
fn a_server_that_keeps_failing_gives_rows_that_say_not_run() {
    let remote = Remote::zipped();
    remote.server.state().script = vec![Reply::Status(500); 9];
    remote.expect(
        RUN,
        1,
        &["Not run", "the server answered 500", "Ask the yard."],
    );
    assert_eq!(remote.offsets().len(), 4);
}

#[test]
fn wrong_bytes_never_reach_the_data_folder() {
    let good = zip(&[(MEMBER, &scan())]);
    let mut flipped = good.clone();
    flipped[120] ^= 1;
    for (content, keys, cause) in [
        (flipped.clone(), sha256(&good), "its SHA-256 is"),
        (flipped, String::new(), "cannot unpack"),
        (
            good[..200].to_vec(),
            String::new(),
            "is the archive cut off?",
        ),
        (good.clone(), ", bytes = 10".into(), "more than 10 bytes"),
        (good.clone(), ", bytes = 99999".into(), "expects 99999"),
    ] {
        Remote::new("yard.zip", content, &keys).expect_refusal(cause);
    }
    let short = zip(&[(MEMBER, "1 2 3 1200 2")]);
    Remote::new("yard.zip", short, "").expect(FETCH, 1, &["has 1 labelled points", "expects 80"]);
}

#[test]
fn nothing_is_unpacked_outside_its_folder() {
    for name in ["../stray.txt", "a\\..\\..\\stray.txt"] {
        let members = [(MEMBER, scan()), (name, "stray".into())];
        let members = members
            .each_ref()
            .map(|(name, text)| (*name, text.as_str()));
        for (file, content) in [("yard.zip", zip(&members)), ("yard.7z", solid_7z(&members))] {
            let remote = Remote::new(file, content, "");
            remote.expect_refusal("leads out of the folder");
            assert!(!remote.workspace.path("cache/downloads/stray.txt").exists());
        }
    }
}

fn solid_7z(members: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = ArchiveWriter::new(Cursor::new(Vec::new())).unwrap();
    let parts = members.iter().map(|(name, text)| {
        (
            ArchiveEntry::new_file(name),
            SourceReader::new(text.as_bytes()),
        )
    });
    let (entries, readers) = parts.unzip();
    writer.push_archive_entries(entries, readers).unwrap();
    writer.finish().unwrap().into_inner()
}

#[test]
fn one_member_is_taken_from_a_solid_7z_and_a_plain_file_is_taken_whole() {
    let archive = solid_7z(&[
        ("before.txt", "other"),
        (MEMBER, &scan()),
        ("after.txt", "other"),
    ]);
    let keys = sha256(&archive) + ", only = 'scan.xyz_label_conf'";
    let plain = scan().into_bytes();
    for remote in [
        Remote::new("yard.7z", archive, &keys),
        Remote::new("scan.xyz_label_conf", plain.clone(), &sha256(&plain)),
    ] {
        remote.expect(FETCH, 0, &["yard: ok: 80 points"]);
        assert_eq!(
            fs::read_dir(remote.workspace.path("cache/data/yard"))
                .unwrap()
                .count(),
            1
        );
    }
}

#[test]
fn verify_finds_a_damaged_copy_and_fetch_mends_it() {
    let remote = Remote::zipped();
    remote.expect(FETCH, 0, &["yard: ok"]);
    remote.workspace.write(CACHED, &scan()[..100]);
    remote.expect(
        "data verify",
        1,
        &["yard: damaged", "street: ok", "kitti-00: missing"],
    );
    remote.expect(FETCH, 0, &["yard: ok"]);
    remote.expect("data verify", 0, &["yard: ok"]);
}

#[test]
fn processes_that_start_together_download_once() {
    let remote = Remote::zipped();
    remote.server.state().script = vec![Reply::Status(503)];
    let start = |_| {
        remote
            .program(FETCH)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    for mut process in [0, 1, 2].map(start) {
        assert!(process.wait().unwrap().success());
    }
    assert_eq!(remote.offsets(), [0, 0]);
}
