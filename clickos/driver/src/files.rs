//! The machine's files, as elements see them.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use click::{Input, Sink};
use flate2::bufread::MultiGzDecoder;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

struct Named<T> {
    path: PathBuf,
    stream: T,
    size: Option<u64>,
}

/// Opens a file, or standard input for `-`. What gzip has compressed is read as it was before.
pub fn open(path: &Path) -> Result<Box<dyn Input>, String> {
    let mut size = path.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
    let mut open = || {
        let file: Box<dyn Read + Send> =
            if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut file = BufReader::new(file);
        let is_compressed = file.fill_buf()?.starts_with(&GZIP_MAGIC);
        Ok(if is_compressed {
            size = None;
            Box::new(MultiGzDecoder::new(file)) as Box<dyn Read + Send>
        } else {
            Box::new(file)
        })
    };
    Ok(Box::new(Named { path: path.into(), stream: open().map_err(about(path))?, size }))
}

pub(crate) fn create(path: &Path, append: bool) -> Result<Box<dyn Sink>, String> {
    let file = OpenOptions::new().create(true).write(true).append(append).truncate(!append).open(path);
    Ok(Box::new(Named {
        path: path.into(),
        stream: BufWriter::new(Whole(file.map_err(about(path))?)),
        size: None,
    }))
}

/// Takes all of a write or, on a full disk, none. A `BufWriter` splits no write, so the file ends with a whole record.
struct Whole(File);

impl Write for Whole {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let start = self.0.metadata()?.len();
        let cut_back = |file: &mut File| file.set_len(start).and_then(|()| file.seek(SeekFrom::End(0)));
        // A pipe or a device cannot be cut.
        self.0.write_all(bytes).inspect_err(|_| drop(cut_back(&mut self.0))).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Words an error as Unix tools do.
pub fn about(path: &Path) -> impl Fn(io::Error) -> String {
    move |error| format!("{}: {}", path.display(), cause(&error))
}

pub fn cause(error: &io::Error) -> String {
    let text = error.to_string();
    text.split_once(" (os error").map_or(&*text, |(cause, _)| cause).into()
}

impl<T: Read + Send> Input for Named<T> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, String> {
        self.stream.read(buffer).map_err(about(&self.path))
    }

    fn size(&self) -> Option<u64> {
        self.size
    }
}

impl<T: Write + Send> Sink for Named<T> {
    fn write(&mut self, bytes: &[u8]) -> Result<(), String> {
        self.stream.write_all(bytes).map_err(about(&self.path))
    }

    fn flush(&mut self) -> Result<(), String> {
        self.stream.flush().map_err(about(&self.path))
    }
}
