//! The server of `annotate`, as the page uses it. `web/tests/` drives the page itself.

mod faults;

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::Workspace;

/// A process that serves, until it is dropped.
struct Server {
    child: Child,
    host: String,
    secret: String,
    edits: u64,
}

impl Server {
    fn start(workspace: &Workspace, options: &str) -> Self {
        Self::launch(workspace, &format!("--no-open {options}"))
    }

    /// Any browser that it opens is a program in the workspace.
    fn launch(workspace: &Workspace, options: &str) -> Self {
        let mut child = Command::new(env!("CARGO_BIN_EXE_pointbench"))
            .args("annotate yard.csv --labels clicks.csv -o out.csv".split(' '))
            .args(options.split_whitespace())
            .current_dir(workspace.path(""))
            .env("PATH", workspace.path(""))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let address = BufReader::new(child.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        let ["http:", "", host, secret, ""] = address.split('/').collect::<Vec<_>>()[..] else {
            panic!("{address}")
        };
        assert!(host.starts_with("127.0.0.1:") && secret.len() == 32);
        Self {
            child,
            host: host.to_owned(),
            secret: secret.to_owned(),
            edits: 0,
        }
    }

    /// The status and the body of the answer to a request that starts with `head`.
    fn send(&self, head: &str, body: &str) -> (u16, String) {
        exchange(&self.host, &request(head, body.as_bytes())).unwrap()
    }

    /// The start of the page's request for `path`.
    fn head(&self, method: &str, path: &str) -> String {
        let Self { secret, host, .. } = self;
        format!("{method} /{secret}/{path} HTTP/1.1\r\nHost: {host}")
    }

    fn post(&self, path: &str, body: &Value) -> Result<Value, String> {
        match self.send(&self.head("POST", path), &body.to_string()) {
            (200, answer) => Ok(serde_json::from_str(&answer).unwrap()),
            (_, message) => Err(message),
        }
    }

    fn edit(&mut self, edit: Value) -> Result<Value, String> {
        self.edits += 1;
        self.post(
            "edit",
            &json!({ "tab": "test", "number": self.edits, "edit": edit }),
        )
    }

    /// Clicks at a `point` in metres from the middle of the yard.
    fn click(&mut self, class: u8, point: [f32; 3]) -> Value {
        self.edit(json!({ "kind": "label", "class": class, "points": [point] }))
            .unwrap()
    }

    /// Saves, and checks that `label` writes the same.
    fn check_against_label(&self, workspace: &Workspace, options: &str) {
        self.post("save/0", &Value::Null).unwrap();
        let exit = workspace.command(
            format!("label yard.csv --labels clicks.csv -o again.csv {options}").trim_end(),
        );
        assert!(exit.status.success(), "{exit:?}");
        assert!(text(workspace, "out.csv") == text(workspace, "again.csv"));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

fn request(head: &str, body: &[u8]) -> Vec<u8> {
    let length = body.len();
    let head = format!("{head}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n");
    [head.as_bytes(), body].concat()
}

/// The status and the body of the answer to a `request`, if one comes.
fn exchange(host: &str, request: &[u8]) -> Option<(u16, String)> {
    let (mut stream, mut answer) = (TcpStream::connect(host).ok()?, Vec::new());
    stream.write_all(request).ok()?;
    stream.shutdown(Shutdown::Write).ok()?;
    stream.read_to_end(&mut answer).ok()?;
    let answer = String::from_utf8_lossy(&answer);
    let (head, body) = answer.split_once("\r\n\r\n")?;
    Some((head[9..12].parse().unwrap(), body.to_owned()))
}

/// 31 by 31 points one unit apart. Those with x over 20 are 6 higher.
fn workspace(row: impl Fn([i32; 3]) -> String) -> Workspace {
    let workspace = Workspace::new("");
    let rows = (0..31 * 31).map(|i| row([i % 31, i / 31, if i % 31 > 20 { 6 } else { 0 }]) + "\n");
    workspace.write("yard.csv", &format!("x,y,z\n{}", String::from_iter(rows)));
    workspace
}

fn plain() -> Workspace {
    workspace(|[x, y, z]| format!("{x},{y},{z}"))
}

fn text(workspace: &Workspace, name: &str) -> String {
    fs::read_to_string(workspace.path(name)).unwrap()
}

/// Fixes what a camera above the yard sees in the left half of its picture.
fn lasso(class: u8) -> Value {
    let lasso = json!({
        "outline": [[0, 0], [49, 0], [49, 100], [0, 100]], "size": [100, 100], "focal": 100,
        "eye": [0, 0, 50], "axes": [[1, 0, 0], [0, -1, 0], [0, 0, -1]],
        "bounds": [[-99, -99, -99], [99, 99, 99]], "hidden": [],
    });
    json!({ "kind": "fix", "class": class, "lasso": lasso })
}

#[test]
fn only_its_own_page_is_answered() {
    let workspace = plain();
    let server = Server::start(&workspace, "");
    let (secret, host) = (&server.secret, &server.host);
    let status = |path: &str, headers: &str| {
        server
            .send(&format!("GET {path} HTTP/1.1\r\n{headers}"), "")
            .0
    };
    let (page, own) = (&format!("/{secret}/"), &format!("Host: {host}"));
    assert_eq!(status(page, own), 200);
    // As through `ssh -L 9000:localhost:PORT`.
    assert_eq!(
        status(
            page,
            "Host: localhost:9000\r\nOrigin: http://localhost:9000"
        ),
        200
    );
    for path in [
        "/",
        "/main.js",
        "/state/0",
        &page[..32],
        &format!("/{}/", "0".repeat(32)),
    ] {
        assert_eq!(status(path, own), 403, "{path}");
    }
    for headers in [
        "Host: example.org",
        "Host: localhost.example.org:80",
        "Accept: */*",
        &format!("{own}\r\nOrigin: http://localhost:1"),
        &format!("{own}\r\nOrigin: null"),
    ] {
        assert_eq!(status(page, headers), 403, "{headers}");
    }
    for path in [
        "yard.csv",
        "../yard.csv",
        "package.json",
        "save/0",
        "scenes/0/points/7",
    ] {
        assert_eq!(status(&format!("{page}{path}"), own), 404, "{path}");
    }
    assert!(
        server
            .post("edit", &json!([]))
            .unwrap_err()
            .contains("malformed")
    );
    assert!(!workspace.path("clicks.csv").exists() && !workspace.path("out.csv").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn the_browser_gets_an_address_that_works_once() {
    use std::os::unix::fs::PermissionsExt;

    let workspace = plain();
    workspace.write("xdg-open", "#!/bin/sh\necho \"$1\" > opened\n");
    fs::set_permissions(
        workspace.path("xdg-open"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    let server = Server::launch(&workspace, "");
    let read = |_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        fs::read_to_string(workspace.path("opened"))
            .ok()
            .filter(|line| line.ends_with('\n'))
    };
    let opened = (0..400).find_map(read).unwrap();
    assert!(!opened.contains(&server.secret));
    let head = format!(
        "GET /{} HTTP/1.1\r\nHost: localhost",
        opened.trim().rsplit('/').next().unwrap()
    );
    assert_eq!([(); 2].map(|()| server.send(&head, "").0), [303, 403]);
}

#[test]
fn a_users_own_file_loses_nothing() {
    let workspace = plain();
    let own = "# site 4\r\nid;X;Y;Z;Class;note\r\n7;2,0;2;0;Ground;\"kerb; wet\"\r\n8;25;9;6;roof;\r\n9;3;3;0;;unsure\r\n";
    workspace.write("clicks.csv", own);
    let mut server = Server::start(&workspace, "");
    server.click(0, [-10.0, 0.0, -3.0]);
    assert_eq!(
        text(&workspace, "clicks.csv"),
        format!("{own};5;15;0;ground;\r\n")
    );
    server.edit(json!({ "kind": "undo" })).unwrap();
    assert_eq!(text(&workspace, "clicks.csv"), own);

    // Another program adds a row meanwhile, and the page sends an edit twice.
    workspace.write("clicks.csv", &format!("{own}10;28;28;6;roof;by hand\r\n"));
    server.click(1, [10.0, 0.0, 3.0]);
    server.edits -= 1;
    let state = server.click(1, [11.0, 0.0, 3.0]);
    assert_eq!(state["clicks"].as_array().unwrap().len(), 4);
    server.edit(lasso(1)).unwrap();
    server
        .edit(json!({ "kind": "rename", "class": 1, "name": "=Flat; roof" }))
        .unwrap();
    let edited = text(&workspace, "clicks.csv");
    let start = "# site 4\r\nid;X;Y;Z;Class;note;fixed_radius\r\n7;2,0;2;0;Ground;\"kerb; wet\";\r\n8;25;9;6;\"'=flat; roof\";;\r\n9;3;3;0;;unsure;\r\n10;28;28;6;\"'=flat; roof\";by hand;\r\n";
    assert!(edited.starts_with(start), "{edited}");
    server.check_against_label(&workspace, "");

    for name in ["2", "GROUND", "1.5", " "] {
        assert!(
            server
                .edit(json!({ "kind": "addClasses", "names": [name] }))
                .is_err(),
            "{name}"
        );
    }
    server
        .edit(json!({ "kind": "addClasses", "names": ["#ground"] }))
        .unwrap();
    assert!(
        server
            .edit(json!({ "kind": "label", "class": 3, "points": [[0, 0, 0]] }))
            .is_err()
    );
    assert_eq!(text(&workspace, "clicks.csv"), edited);
}

#[test]
fn clicks_and_regions_are_in_the_coordinates_of_the_scan() {
    let workspace = workspace(|[x, y, z]| format!("{}.25,{z},{}", 2_000_000 + x, 500_000 - y));
    let options = "--units ft --up y";
    let mut server = Server::start(&workspace, options);
    server
        .edit(json!({ "kind": "addClasses", "names": ["roof", "bay", "ground"] }))
        .unwrap();
    server.edit(lasso(1)).unwrap();
    server.check_against_label(&workspace, options);
    server.click(0, [3.048, 0.0, 0.9]);
    server.click(2, [0.0, 0.0, -0.9]);
    let end = "2000025.25,6,499985,roof,\n2000015.25,0,499985,ground,\n";
    assert!(text(&workspace, "clicks.csv").ends_with(end));
    server.check_against_label(&workspace, options);
    for (index, row) in text(&workspace, "out.csv").lines().skip(1).enumerate() {
        assert_eq!(row.contains("bay"), index % 31 < 14, "{row}");
    }
}

#[test]
fn a_large_scan_has_a_preview_until_it_is_saved() {
    let workspace = workspace(|[x, y, z]| format!("{x},{y},{z}\n{x}.5,{y},{z}"));
    workspace.write(
        "clicks.csv",
        "x,y,z,label\n2,2,0,ground\n9,25,0,ground\n25,9,6,roof\n",
    );
    let options = "--max-points 1500 --method forest";
    let mut server = Server::start(&workspace, &format!("{options} -o yard.model"));
    server.edit(lasso(1)).unwrap();
    server.post("save/1", &Value::Null).unwrap();
    let state = || server.post("claim", &json!("test")).unwrap();
    assert_eq!(state()["isPreview"], true);
    server.check_against_label(&workspace, options);
    let (state, written) = (state(), text(&workspace, "out.csv"));
    assert_eq!(state["isPreview"], false);
    assert_eq!(
        state["classes"][0]["points"],
        written.matches("ground").count()
    );

    let exit = workspace.command(&format!(
        "train yard.csv --labels clicks.csv -o again.model {options}"
    ));
    assert!(exit.status.success(), "{exit:?}");
    let [saved, trained] =
        ["yard.model", "again.model"].map(|name| fs::read(workspace.path(name)).unwrap());
    assert!(saved == trained);
}

#[test]
fn bad_arguments_are_refused_before_any_address() {
    let workspace = plain();
    workspace.write("far.csv", "x,y,z,label\n500,500,0,ground\n");
    let busy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = format!(
        "--labels new.csv -o out.csv --port {}",
        busy.local_addr().unwrap().port()
    );
    for (options, cause) in [
        ("--labels new.csv -o new.csv", "also an input"),
        ("--labels yard.csv -o out.csv", "also an input"),
        ("--labels new.laz -o out.csv", "give a .csv file"),
        ("--labels new.csv -o out.txt", "must end in"),
        ("--labels far.csv -o out.csv", "far.csv, line 2"),
        (&port, "choose another --port"),
    ] {
        let exit = workspace.command(&format!("annotate yard.csv --no-open {options}"));
        let error = String::from_utf8(exit.stderr).unwrap();
        assert!(
            exit.status.code() == Some(1) && error.contains(cause),
            "{options}: {error}"
        );
    }
}
