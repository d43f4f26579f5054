//! gzip, stopped at the end of a class's text and copied for each query.
//!
//! flate2 cannot copy a stream, so this file calls zlib itself.

use std::ffi::{c_int, c_void};
use std::{io, ptr};

use libz_sys::{self as zlib, uInt, z_stream};

use super::{Primed, out_of_memory};
use crate::error::Result;
use crate::threads::Run;

/// A shorter class text is compressed again for each query: a stream takes 256 KiB.
const WORTH_A_STREAM: usize = 2048;

/// zlib slides its window when its input runs low just before a multiple of `WINDOW`. Were the
/// class's text to end there, the window could slide a byte sooner than it does in one call.
const WINDOW: usize = 32 * 1024;
const SAFE_IN_WINDOW: usize = 32_000;

pub struct PrimedGzip {
    /// A stream that has read the class's text up to `rest`.
    stream: Option<Stream>,
    /// The rest of the class's text, and the space that joins a query to it.
    rest: Vec<u8>,
    /// The compressed length of the class's text alone.
    alone: u64,
}

impl PrimedGzip {
    pub fn new(texts: &[&[u8]], run: &Run) -> Result<Self> {
        let text = texts.join(&b' ');
        let (mut stream, mut read) = (None, 0);
        if text.len() >= WORTH_A_STREAM {
            read = text.len() - (text.len() % WINDOW).saturating_sub(SAFE_IN_WINDOW);
            stream.insert(Stream::new(None)?).write(&text[..read], zlib::Z_NO_FLUSH, run)?;
        }
        let alone = Stream::new(stream.as_ref())?.write(&text[read..], zlib::Z_FINISH, run)?;
        Ok(Self { stream, rest: [&text[read..], b" "].concat(), alone })
    }
}

impl Primed for PrimedGzip {
    fn added_lengths(&self, texts: &[&[u8]], lengths: &mut [f64], run: &Run) -> Result<()> {
        for (text, length) in texts.iter().zip(lengths) {
            let ending = [&self.rest, *text].concat();
            let joined = Stream::new(self.stream.as_ref())?.write(&ending, zlib::Z_FINISH, run)?;
            *length = joined as f64 - self.alone as f64;
            run.check()?;
        }
        Ok(())
    }
}

/// A raw level-9 DEFLATE stream whose output is counted and dropped.
struct Stream {
    /// From `Box::into_raw`: zlib's state points back at it, so it must not move.
    raw: *mut z_stream,
    written: u64,
}

// SAFETY: the stream owns all that it points to, and the one use of a shared stream, as the source
// of `deflateCopy`, only reads it.
unsafe impl Send for Stream {}
unsafe impl Sync for Stream {}

unsafe extern "C" {
    safe fn malloc(size: usize) -> *mut c_void;
    fn free(block: *mut c_void);
}

extern "C" fn allocate(_: *mut c_void, items: uInt, size: uInt) -> *mut c_void {
    malloc(items as usize * size as usize)
}

unsafe extern "C" fn release(_: *mut c_void, block: *mut c_void) {
    // SAFETY: zlib passes each block from `allocate` here once.
    unsafe { free(block) }
}

impl Stream {
    /// A copy of `source`, or else a fresh stream.
    fn new(source: Option<&Self>) -> Result<Self> {
        let raw = Box::into_raw(Box::new(z_stream {
            next_in: ptr::null_mut(),
            avail_in: 0,
            total_in: 0,
            next_out: ptr::null_mut(),
            avail_out: 0,
            total_out: 0,
            msg: ptr::null_mut(),
            state: ptr::null_mut(),
            zalloc: allocate,
            zfree: release,
            opaque: ptr::null_mut(),
            data_type: 0,
            adler: 0,
            reserved: 0,
        }));
        let stream = Self { raw, written: source.map_or(0, |source| source.written) };
        // SAFETY: `raw` is valid and has its allocators, and `source` was made here too.
        let status = unsafe {
            match source {
                Some(source) => zlib::deflateCopy(raw, source.raw),
                None => zlib::deflateInit2_(
                    raw,
                    9,
                    zlib::Z_DEFLATED,
                    -15,
                    8,
                    zlib::Z_DEFAULT_STRATEGY,
                    zlib::zlibVersion(),
                    size_of::<z_stream>() as c_int,
                ),
            }
        };
        match status {
            zlib::Z_OK => Ok(stream),
            _ => Err(out_of_memory(status)),
        }
    }

    /// Compresses `data`, and returns the bytes that the stream has written in all.
    fn write(&mut self, data: &[u8], flush: c_int, run: &Run) -> Result<u64> {
        // Smaller than a full block, so zlib returns after each one.
        let mut output = [0; 2048];
        let mut left = data;
        loop {
            let offered = uInt::try_from(left.len()).map_err(io::Error::other)?;
            // SAFETY: the stream is ours alone, both buffers outlive the call, zlib does not write
            // to its input, and neither pointer is used again before it is set here.
            let (status, unread, room) = unsafe {
                (*self.raw).next_in = left.as_ptr().cast_mut();
                (*self.raw).avail_in = offered;
                (*self.raw).next_out = output.as_mut_ptr();
                (*self.raw).avail_out = output.len() as uInt;
                let status = zlib::deflate(self.raw, flush);
                (status, (*self.raw).avail_in as usize, (*self.raw).avail_out as usize)
            };
            left = &left[left.len() - unread..];
            self.written += (output.len() - room) as u64;
            // zlib leaves room in the output only when it has nothing more to do.
            if status == zlib::Z_STREAM_END || room > 0 {
                return Ok(self.written);
            }
            run.check()?;
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: `raw` came from `Box::into_raw`. After a failed start its state is null, which
        // `deflateEnd` accepts.
        unsafe {
            zlib::deflateEnd(self.raw);
            drop(Box::from_raw(self.raw));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codecs::{Codec, Deflate};

    #[test]
    fn a_copied_stream_gives_the_lengths_of_one_call() {
        let (run, mut random) = (Run::unwatched(1), fastrand::Rng::with_seed(6));
        let length = |data: &[u8]| Deflate::gzip(9).length(data, &run).unwrap();
        let edges = [0, WORTH_A_STREAM, SAFE_IN_WINDOW, WINDOW, 2 * WINDOW - 262, 3 * WINDOW];
        for size in edges.into_iter().flat_map(|edge| edge.saturating_sub(2)..edge + 2) {
            for letters in [8, 255] {
                let class: Vec<u8> = (0..size).map(|_| random.u8(..=letters)).collect();
                let texts = [&class[size / 2..], &class[..size.min(300)], b""];
                let mut found = [0.0; 3];
                PrimedGzip::new(&[&class], &run)
                    .unwrap()
                    .added_lengths(&texts, &mut found, &run)
                    .unwrap();
                let joined = texts.map(|text| length(&[&class, &b" "[..], text].concat()));
                assert_eq!(found, joined.map(|joined| joined - length(&class)), "{size} bytes");
            }
        }
    }
}
