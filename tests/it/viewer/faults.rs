//! Damaged requests, and kills.

use std::thread;
use std::time::Duration;

use pointbench::internals::support::random::generator;
use rand::Rng;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

use super::{Server, exchange, lasso, plain, request, text};
use crate::mutations::{mutate_json, mutated, rounds};
use crate::support::assert_contains;

const CLICKS: &str = "x,y,z,label\n2,2,0,ground\n25,9,6,roof\n";
const FOREST: &str = "--method forest --set trees=2";

/// An edit counts only once for a `tab`.
fn message(tab: u64, edit: Value) -> Vec<u8> {
    let message = json!({ "tab": tab.to_string(), "number": 1, "edit": edit });
    message.to_string().into()
}

#[test]
fn a_mutated_request_is_refused_or_leaves_a_valid_file() {
    let workspace = plain();
    workspace.write("clicks.csv", CLICKS);
    let server = Server::start(&workspace, FOREST);
    let edits = [
        json!({ "kind": "addClasses", "names": ["car"] }),
        json!({ "kind": "rename", "class": 2, "name": "lorry" }),
        json!({ "kind": "deleteClass", "class": 2 }),
        json!({ "kind": "label", "class": 1, "points": [[9, 9, 3], [12, -4, 3]] }),
        json!({ "kind": "delete", "point": [9, 9, 3] }),
        json!({ "kind": "release", "key": "none" }),
        json!({ "kind": "undo" }),
        lasso(0),
        lasso(1),
    ];
    let paths = ["main.js", "scenes/0/points/0", "scenes/0/labels/0/0,0"];
    let (post, mut statuses) = (server.head("POST", "edit"), Vec::new());
    for round in 0..2 * rounds() {
        let random = &mut generator(0, "request", round);
        let mut edit = edits.choose(random).unwrap().clone();
        let bytes = match round % 6 {
            0 => mutated(&request(&post, &message(round, edit)), random),
            1 => request(&post, &mutated(&message(round, edit), random)),
            2 => {
                let head = server.head("GET", paths.choose(random).unwrap());
                mutated(&request(&head, &[]), random)
            }
            _ => {
                let kind = edit["kind"].take();
                mutate_json(&mut edit, random);
                edit["kind"] = kind;
                request(&post, &message(round, edit))
            }
        };
        // What is not HTTP may get no answer. A panic would give 500.
        let answer = exchange(&server.host, &bytes);
        let status = answer.as_ref().map(|answer| answer.0);
        assert!(
            status.map_or(matches!(round % 6, 0 | 2), |status| status < 500),
            "{}: {answer:?}",
            String::from_utf8_lossy(&bytes)
        );
        statuses.extend(status);
    }
    assert!([200, 400, 403].iter().all(|code| statuses.contains(code)));
    let (status, refusal) = server.send(&post, &" ".repeat((8 << 20) + 1));
    assert_eq!(status, 400);
    assert_contains(&refusal, &["limit of 8 MiB"]);

    // The edits may have deleted a class.
    let kept = text(&workspace, "clicks.csv");
    let padding = if kept.contains("fixed_radius") {
        ","
    } else {
        ""
    };
    let more = format!("30,30,6,east{padding}\n0,30,0,west{padding}\n");
    workspace.write("clicks.csv", &(kept + &more));
    server.check_against_label(&workspace, FOREST);
}

#[test]
fn a_kill_loses_no_click_that_was_answered() {
    let workspace = plain();
    for round in 0..rounds().div_ceil(25) {
        workspace.write("clicks.csv", CLICKS);
        let mut server = Server::start(&workspace, FOREST);
        server.post("save/0", &Value::Null).unwrap();
        let (host, edit, save) = (
            server.host.clone(),
            server.head("POST", "edit"),
            server.head("POST", "save/0"),
        );
        let place = |click: u64| [click % 20, 3 + click / 20];
        let is_answered = move |&click: &u64| {
            let [x, y] = place(click).map(|at| at as f64 - 15.0);
            let label = json!({ "kind": "label", "class": 0, "points": [[x, y, -3]] });
            exchange(&host, &request(&edit, &message(click, label)))
                .is_some_and(|answer| answer.0 == 200)
                && (click % 4 < 3 || exchange(&host, &request(&save, &[])).is_some())
        };
        let clicking = thread::spawn(move || (0..500).take_while(is_answered).count());
        let wait = generator(0, "kill", round).random_range(0..200);
        thread::sleep(Duration::from_millis(wait));
        server.child.kill().unwrap();
        let answered = clicking.join().unwrap() as u64;

        let row = |click| format!("{},{},0,ground\n", place(click)[0], place(click)[1]);
        let file = |clicks| format!("{CLICKS}{}", String::from_iter((0..clicks).map(row)));
        let found = text(&workspace, "clicks.csv");
        assert!(
            found == file(answered) || found == file(answered + 1),
            "{found}"
        );
        assert_eq!(text(&workspace, "out.csv").lines().count(), 1 + 31 * 31);
    }
    Server::start(&workspace, FOREST).check_against_label(&workspace, FOREST);
}
