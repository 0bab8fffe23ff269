//! Zip and 7z archives.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use sevenz_rust2::{ArchiveReader, Password};
use zip::ZipArchive;

use super::FormatError;
use crate::support::files::FileError;

/// The maximum unpacked size of an archive.
pub const MAX_BYTES: u64 = 64 << 30;

/// An open zip archive.
pub struct Zip {
    path: PathBuf,
    archive: ZipArchive<BufReader<File>>,
}

impl Zip {
    /// Reads the table of contents of the archive at `path`.
    pub fn open(path: &Path) -> Result<Self, FormatError> {
        let file = BufReader::new(super::rows::open(path)?);
        Ok(Self {
            path: path.to_owned(),
            archive: ZipArchive::new(file).map_err(|cause| damaged(path, cause))?,
        })
    }

    /// The name of each member, with `/` between folders.
    pub fn names(&self) -> Vec<String> {
        let names = self.archive.file_names_raw();
        Vec::from_iter(names.map(|name| String::from_utf8_lossy(name).replace('\\', "/")))
    }

    /// The content of the member with this `index` among [`Zip::names`]. Reading to its end checks its checksum.
    pub fn member(&mut self, index: usize) -> Result<impl Read, FormatError> {
        let member = self.archive.by_index(index);
        member.map_err(|cause| damaged(&self.path, cause))
    }
}

/// Whether [`unpack`] knows the extension of `path`.
pub fn is_archive(path: &Path) -> bool {
    has_extension(path, "zip") || has_extension(path, "7z")
}

/// Whether `path` ends in `.extension`, in any letter case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// Writes the files of `archive` into the new `folder`, or `only` those of one name. Returns their paths within it.
///
/// It makes no links, and refuses a name that leads out of the folder.
pub fn unpack(
    archive: &Path,
    folder: &Path,
    only: Option<&str>,
) -> Result<Vec<PathBuf>, FormatError> {
    let mut unpacker = Unpacker {
        folder,
        only,
        remaining: MAX_BYTES,
        written: Vec::new(),
    };
    let result = if has_extension(archive, "zip") {
        let mut zip = Zip::open(archive)?;
        let names = zip.names();
        names.iter().enumerate().try_for_each(|(index, name)| {
            let mut member = zip.archive.by_index(index)?;
            unpacker.extract(name, member.size(), &mut member)
        })
    } else {
        unpack_7z(archive, &mut unpacker).map_err(io::Error::other)
    };
    result.map_err(|cause| FileError::unpacking(archive)(cause))?;
    Ok(unpacker.written)
}

fn unpack_7z(archive: &Path, unpacker: &mut Unpacker) -> Result<(), sevenz_rust2::Error> {
    ArchiveReader::open(archive, Password::empty())?.for_each_entries(|entry, content| {
        if !entry.is_directory() {
            unpacker.extract(&entry.name().replace('\\', "/"), entry.size(), content)?;
        }
        // Members can share one stream, in which case the next starts only where this one ends.
        io::copy(content, &mut io::sink())?;
        Ok(unpacker.only.is_none() || unpacker.written.is_empty())
    })
}

struct Unpacker<'a> {
    folder: &'a Path,
    only: Option<&'a str>,
    /// How many more bytes may be written.
    remaining: u64,
    written: Vec<PathBuf>,
}

impl Unpacker<'_> {
    fn extract(&mut self, name: &str, size: u64, content: &mut dyn Read) -> io::Result<()> {
        let refuse = |cause: String| Err(io::Error::other(cause));
        if name.starts_with('/') || name.contains(':') || name.split('/').any(|part| part == "..") {
            return refuse(format!("the name {name:?} leads out of the folder"));
        }
        let is_wanted = self.only.is_none_or(|only| Path::new(name).ends_with(only));
        if name.ends_with('/') || !is_wanted {
            return Ok(());
        }
        if size > self.remaining {
            let limit = MAX_BYTES >> 30;
            return refuse(format!("it holds more than the limit of {limit} GiB"));
        }
        self.remaining -= size;
        let path = self.folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(self.folder))?;
        let mut file = File::create_new(path)?;
        // Asking for one byte more reaches the end, where the checksum is compared.
        if io::copy(&mut content.take(size + 1), &mut file)? != size {
            return refuse(format!(
                "{name:?} does not have the size that the archive states"
            ));
        }
        self.written.push(name.into());
        file.sync_all()
    }
}

fn damaged(path: &Path, cause: zip::result::ZipError) -> FormatError {
    FormatError::content(path, format!("{cause}; is the archive cut off?"))
}
