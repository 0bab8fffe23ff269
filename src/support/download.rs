//! Downloading one file, through broken connections and interruptions.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use indicatif::MultiProgress;
use sha2::{Digest, Sha256};
use ureq::Agent;
use ureq::config::RedirectAuthHeaders;
use ureq::tls::{RootCerts, TlsConfig};

use super::progress::Progress;

/// The limit on a file of unknown size.
const MAX_BYTES: u64 = 64 << 30;

/// Attempts in a row that may get no further than an earlier one.
const ATTEMPTS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const TIMEOUT: Duration = Duration::from_secs(30);

/// A file to download, and what is known of it.
#[derive(Clone, Copy)]
pub struct Download<'a> {
    /// Its address.
    pub url: &'a str,
    /// Its size.
    pub bytes: Option<u64>,
    /// Its checksum, in hexadecimal.
    pub sha256: Option<&'a str>,
    /// A bearer token for its server. It is not passed on in a redirect.
    pub token: Option<&'a str>,
}

/// Why a download failed.
#[derive(Debug, thiserror::Error)]
#[error("cannot download {0}: {1}")]
pub struct DownloadError(String, HttpError);

#[derive(Debug, thiserror::Error)]
enum HttpError {
    #[error(transparent)]
    Request(#[from] ureq::Error),
    #[error(transparent)]
    Transfer(#[from] io::Error),
    #[error("the server answered {0}")]
    Status(ureq::http::StatusCode),
    #[error("the server cannot go on from where the download stopped")]
    Resume,
    #[error("it has {found} bytes but the catalogue expects {expected}")]
    Size { found: u64, expected: u64 },
    #[error("it has more than {0} bytes")]
    TooLarge(u64),
    #[error("its SHA-256 is {found} but the catalogue expects {expected}")]
    Checksum { found: String, expected: String },
}

impl HttpError {
    fn is_transient(&self) -> bool {
        match self {
            Self::Request(_) | Self::Transfer(_) | Self::Resume => true,
            Self::Status(status) => {
                status.is_server_error() || matches!(status.as_u16(), 408 | 429)
            }
            Self::Size { .. } | Self::TooLarge(_) | Self::Checksum { .. } => false,
        }
    }
}

/// The bytes so far, and the server's name for the version that they are of.
struct Partial {
    bytes: PathBuf,
    version: PathBuf,
}

/// Downloads to `path`, which appears only once it is whole and checked.
pub fn download(download: Download, path: &Path, tell: fn(&str)) -> Result<(), DownloadError> {
    tell(&format!("downloading {}", download.url));
    let name = download.url.rsplit('/').next().unwrap_or_default();
    let progress = Progress::on(&MultiProgress::new(), name.to_owned());
    with_retries(&download, path, &progress)
        .map_err(|cause| DownloadError(download.url.to_owned(), cause))
}

fn with_retries(download: &Download, path: &Path, progress: &Progress) -> Result<(), HttpError> {
    fs::create_dir_all(path.with_file_name(""))?;
    let partial = Partial {
        bytes: path.with_added_extension("part"),
        version: path.with_added_extension("version"),
    };
    let agent = agent();
    let (mut furthest, mut failures) = (partial.len(), 0);
    while let Err(error) = partial.complete(&agent, download, progress) {
        failures = if partial.len() > furthest {
            1
        } else {
            failures + 1
        };
        furthest = furthest.max(partial.len());
        if !error.is_transient() || failures == ATTEMPTS {
            return Err(error);
        }
        thread::sleep(FIRST_PAUSE * (1 << (failures - 1)));
    }
    let outcome =
        check(download, &partial.bytes).and_then(|()| Ok(fs::rename(&partial.bytes, path)?));
    partial.discard();
    outcome
}

fn agent() -> Agent {
    #[allow(
        deprecated,
        reason = "the data is public, so it needs no post-quantum secrecy, and ring builds far faster"
    )]
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    Agent::config_builder()
        .tls_config(
            TlsConfig::builder()
                .root_certs(RootCerts::PlatformVerifier)
                .unversioned_rustls_crypto_provider(cryptography)
                .build(),
        )
        .user_agent(concat!("pointbench/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .redirect_auth_headers(RedirectAuthHeaders::Never)
        .timeout_resolve(Some(TIMEOUT))
        .timeout_connect(Some(TIMEOUT))
        .timeout_per_read(Some(TIMEOUT))
        .build()
        .new_agent()
}

impl Partial {
    fn len(&self) -> u64 {
        fs::metadata(&self.bytes).map_or(0, |file| file.len())
    }

    /// What cannot be removed is overwritten or checked later.
    fn discard(&self) {
        fs::remove_file(&self.bytes).ok();
        fs::remove_file(&self.version).ok();
    }

    /// One request for the rest.
    fn complete(
        &self,
        agent: &Agent,
        download: &Download,
        progress: &Progress,
    ) -> Result<(), HttpError> {
        let mut request = agent.get(download.url);
        if let Some(token) = download.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        if self.len() > 0 {
            request = request.header("Range", format!("bytes={}-", self.len()));
            // If the file has changed since, the server then sends all of it.
            if let Ok(version) = fs::read_to_string(&self.version) {
                request = request.header("If-Range", version);
            }
        }
        let response = request.call()?;
        let header = |name| {
            response
                .headers()
                .get(name)
                .and_then(|value| value.to_str().ok())
        };
        let resumes = |range: &str| range.starts_with(&format!("bytes {}-", self.len()));
        match response.status().as_u16() {
            200 => {
                self.discard();
                let strong_tag = header("ETag").filter(|tag| !tag.starts_with("W/"));
                if let Some(version) = strong_tag.or(header("Last-Modified")) {
                    fs::write(&self.version, version)?;
                }
            }
            206 if header("Content-Range").is_some_and(resumes) => {}
            206 | 416 => {
                self.discard();
                return Err(HttpError::Resume);
            }
            _ => return Err(HttpError::Status(response.status())),
        }

        let limit = download.bytes.unwrap_or(MAX_BYTES);
        let announced = response
            .body()
            .content_length()
            .map(|rest| rest.saturating_add(self.len()));
        let mut done = self.len();
        progress.start(
            "downloaded",
            announced.or(download.bytes).unwrap_or(limit) as usize,
        );
        let mut file = File::options()
            .create(true)
            .append(true)
            .open(&self.bytes)?;
        let (mut body, mut buffer) = (response.into_body().into_reader(), vec![0; 1 << 16]);
        while done.max(announced.unwrap_or(0)) <= limit {
            let count = body.read(&mut buffer)?;
            if count == 0 {
                return Ok(file.sync_all()?);
            }
            file.write_all(&buffer[..count])?;
            done += count as u64;
            progress.set(done as usize);
        }
        self.discard();
        Err(HttpError::TooLarge(limit))
    }
}

fn check(download: &Download, path: &Path) -> Result<(), HttpError> {
    let found = fs::metadata(path)?.len();
    if let Some(expected) = download.bytes.filter(|&expected| expected != found) {
        return Err(HttpError::Size { found, expected });
    }
    let Some(expected) = download.sha256.map(str::to_owned) else {
        return Ok(());
    };
    let (mut file, mut buffer, mut hash) = (File::open(path)?, vec![0; 1 << 16], Sha256::new());
    while let count @ 1.. = file.read(&mut buffer)? {
        hash.update(&buffer[..count]);
    }
    let found: String = hash
        .finalize()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    if found.eq_ignore_ascii_case(&expected) {
        Ok(())
    } else {
        Err(HttpError::Checksum { found, expected })
    }
}
