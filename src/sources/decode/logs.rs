//! Passes over the container logs that `kubectl cluster-info dump` prints between its lists.

use std::io::{self, BufRead, Read};

const START: &[u8] = b"==== START logs for container ";
/// A log need not end with a newline, so this can stand anywhere in a line.
const END: &[u8] = b"==== END logs for container ";
/// A line can be as long as the file.
const CHUNK_BYTES: u64 = 64 << 10;

/// Each line of a log becomes an empty one, so that a fault still names the right line.
pub struct WithoutLogs<R> {
    input: R,
    chunk: Vec<u8>,
    given: usize,
    is_mid_line: bool,
    place: Place,
    pub logs: usize,
}

#[derive(PartialEq)]
enum Place {
    Objects,
    /// With the last bytes before this chunk, which may hold the start of the end mark.
    Log(Vec<u8>),
    EndMark,
}

impl<R: BufRead> WithoutLogs<R> {
    pub fn new(input: R) -> Self {
        Self { input, chunk: Vec::new(), given: 0, is_mid_line: false, place: Place::Objects, logs: 0 }
    }

    /// Returns whether there was more to read.
    fn next_chunk(&mut self) -> io::Result<bool> {
        self.chunk.clear();
        self.given = 0;
        if self.input.by_ref().take(CHUNK_BYTES).read_until(b'\n', &mut self.chunk)? == 0 {
            return match self.place {
                Place::Log(_) => Err(io::Error::other("it is cut off: it ends within a container's log")),
                _ => Ok(false),
            };
        }
        if self.place == Place::Objects && !self.is_mid_line && self.chunk.starts_with(START) {
            self.place = Place::Log(Vec::new());
            self.logs += 1;
        }
        self.is_mid_line = !self.chunk.ends_with(b"\n");
        if let Place::Log(seen) = &mut self.place {
            seen.extend(&self.chunk);
            if seen.windows(END.len()).any(|window| window == END) {
                self.place = Place::EndMark;
            } else {
                seen.drain(..seen.len().saturating_sub(END.len()));
            }
        }
        if self.place != Place::Objects {
            self.chunk = vec![if self.is_mid_line { b' ' } else { b'\n' }];
        }
        if self.place == Place::EndMark && !self.is_mid_line {
            self.place = Place::Objects;
        }
        Ok(true)
    }
}

impl<R: BufRead> Read for WithoutLogs<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() && (self.given < self.chunk.len() || self.next_chunk()?) {
            let count = (&self.chunk[self.given..]).read(&mut buffer[filled..])?;
            self.given += count;
            filled += count;
        }
        Ok(filled)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filtered(text: &str) -> io::Result<String> {
        io::read_to_string(WithoutLogs::new(text.as_bytes()))
    }

    #[test]
    fn a_log_goes_wherever_its_end_mark_falls() {
        for length in [0, 1, CHUNK_BYTES as usize - 10, CHUNK_BYTES as usize, 3 * CHUNK_BYTES as usize] {
            let log = "x".repeat(length);
            let text = format!("a\n==== START logs for container c ====\n{log}==== END logs for container c ====\nb");
            assert_eq!(filtered(&text).unwrap().replace(' ', ""), "a\n\n\nb", "{length}");
        }
    }

    #[test]
    fn a_mark_within_an_object_is_text_and_a_log_without_an_end_is_a_fault() {
        let text = "note: ==== START logs for container c ====\n";
        assert_eq!(filtered(text).unwrap(), text);
        assert!(filtered("==== START logs for container c ====\nhalf").is_err());
    }
}
