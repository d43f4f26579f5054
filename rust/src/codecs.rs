//! Compressed lengths from compression libraries. The output is counted and dropped.
//!
//! Each codec works in steps, so that a run can stop in the middle of a huge text.

use std::cell::RefCell;
use std::io::{self, Write};

use zstd::stream::raw::{CParameter, InBuffer, OutBuffer};
use zstd::zstd_safe::{self, CCtx, ResetDirective, zstd_sys::ZSTD_EndDirective};

use crate::error::Result;
use crate::metric::BlockSizes;
use crate::threads::Run;

/// Anything that gives a text's compressed length.
pub trait Codec: Send + Sync {
    fn length(&self, data: &[u8], run: &Run) -> Result<f64>;

    /// What a text whose length is `own` counts for in a pair beyond zlib's window. Under `auto`
    /// such a pair has copies of any length. Its texts must have them too, or two unrelated
    /// repetitive texts would seem to save much by being joined.
    fn length_past_window(&self, _data: &[u8], own: f64, _run: &Run) -> Result<f64> {
        Ok(own)
    }

    /// The block sizes of a short text, under the levels of DEFLATE that the kernel mirrors.
    fn block_sizes(&self, _data: &[u8], _run: &Run) -> Result<Option<BlockSizes>> {
        Ok(None)
    }

    /// Rough nanoseconds for one call on `bytes` bytes. It decides how many threads to start,
    /// and how large a sample the choice of k can afford.
    fn cost_ns(&self, bytes: u64) -> u64 {
        6000 + 30 * bytes
    }

    /// Whether lengths are exact bits, with no rounding to bytes and no code tables.
    fn counts_bits(&self) -> bool {
        false
    }
}

/// Stock zlib's DEFLATE, plus the fixed size of a container.
#[derive(Clone, Copy)]
pub struct Deflate {
    pub level: u32,
    pub container: u32,
}

impl Deflate {
    pub const GZIP_CONTAINER: u32 = 18;
    pub const ZLIB_CONTAINER: u32 = 6;

    pub const fn gzip(level: u32) -> Self {
        Self { level, container: Self::GZIP_CONTAINER }
    }

    /// The length in bytes of a stream of `bits` bits in this container.
    pub fn length_of_stream(self, bits: u64) -> f64 {
        (bits.div_ceil(8) + u64::from(self.container)) as f64
    }
}

impl Codec for Deflate {
    fn length(&self, data: &[u8], run: &Run) -> Result<f64> {
        thread_local! {
            /// A stream for each level: resetting one costs less than making one.
            static STREAMS: RefCell<[Option<flate2::Compress>; 10]> = RefCell::default();
        }
        let slot = self.level as usize;
        let mut stream = STREAMS
            .with_borrow_mut(|streams| streams[slot].take())
            .unwrap_or_else(|| flate2::Compress::new(flate2::Compression::new(self.level), false));
        // Smaller than a full block, so zlib returns after each one.
        let mut output = [0; 2048];
        while stream
            .compress(
                &data[stream.total_in() as usize..],
                &mut output,
                flate2::FlushCompress::Finish,
            )
            .map_err(io::Error::from)?
            != flate2::Status::StreamEnd
        {
            run.check()?;
        }
        let length = stream.total_out() + u64::from(self.container);
        stream.reset();
        STREAMS.with_borrow_mut(|streams| streams[slot] = Some(stream));
        Ok(length as f64)
    }
}

/// Zstandard, with a window that covers its whole input.
pub struct Zstd {
    pub level: i32,
}

impl Zstd {
    /// Longer inputs also get long-distance matching: without it, zstd's tables forget the start
    /// of a long text however wide the window is.
    const LONG: usize = 16 * 1024;
}

impl Codec for Zstd {
    fn length(&self, data: &[u8], run: &Run) -> Result<f64> {
        thread_local! {
            static STATE: RefCell<Option<(CCtx<'static>, Vec<u8>)>> = RefCell::default();
        }
        let failed = |code| io::Error::other(zstd_safe::get_error_name(code));
        let (mut context, mut output) =
            STATE.take().unwrap_or_else(|| (CCtx::create(), Vec::with_capacity(CCtx::out_size())));
        context.reset(ResetDirective::SessionAndParameters).map_err(failed)?;
        context.set_parameter(CParameter::CompressionLevel(self.level)).map_err(failed)?;
        if data.len() > Self::LONG {
            let window = data.len().next_power_of_two().ilog2();
            context.set_parameter(CParameter::WindowLog(window)).map_err(failed)?;
            context.set_parameter(CParameter::EnableLongDistanceMatching(true)).map_err(failed)?;
        }
        let (mut input, mut length) = (InBuffer::around(data), 0);
        loop {
            let mut written = OutBuffer::around(&mut output);
            let left = context
                .compress_stream2(&mut written, &mut input, ZSTD_EndDirective::ZSTD_e_end)
                .map_err(failed)?;
            length += written.pos();
            if left == 0 {
                break;
            }
            run.check()?;
        }
        STATE.set(Some((context, output)));
        Ok(length as f64)
    }

    fn cost_ns(&self, bytes: u64) -> u64 {
        // From level 11 on, zstd searches binary trees.
        if self.level < 11 { 5000 + 15 * bytes } else { 10_000 + 200 * bytes }
    }
}

/// What Python's `bz2.compress` writes.
pub struct Bz2 {
    pub level: u32,
}

impl Codec for Bz2 {
    fn length(&self, data: &[u8], run: &Run) -> Result<f64> {
        // A level is a block size in 100 kB, and any that holds the text in one block gives the same
        // length for less memory. The first pass may lengthen the text by a quarter.
        let level = bzip2::Compression::new(self.level.min((data.len() / 79_000 + 1) as u32));
        let encoder = bzip2::write::BzEncoder::new(Counter(0), level);
        Ok(feed(encoder, data, run)?.finish()?.0 as f64)
    }

    fn cost_ns(&self, bytes: u64) -> u64 {
        20_000 + 100 * bytes
    }
}

/// What Python's `lzma.compress` writes: the xz format with a CRC64.
pub struct Lzma {
    pub preset: u32,
}

impl Codec for Lzma {
    fn length(&self, data: &[u8], run: &Run) -> Result<f64> {
        use liblzma::stream::{Check, Stream};
        let stream =
            Stream::new_easy_encoder(self.preset, Check::Crc64).map_err(io::Error::from)?;
        let encoder = liblzma::write::XzEncoder::new_stream(Counter(0), stream);
        Ok(feed(encoder, data, run)?.finish()?.0 as f64)
    }

    fn cost_ns(&self, bytes: u64) -> u64 {
        500_000 + 300 * bytes
    }
}

/// One LZ4 block. Level 0 is the fast coder; higher levels are LZ4 HC.
pub struct Lz4 {
    pub level: i32,
}

impl Codec for Lz4 {
    fn length(&self, data: &[u8], run: &Run) -> Result<f64> {
        /// Longer inputs go in several blocks. LZ4 looks back 64 KiB only, so little is lost.
        const BLOCK: usize = 1 << 20;
        let block = |bytes: &[u8]| {
            let mode = (self.level > 0)
                .then_some(lz4::block::CompressionMode::HIGHCOMPRESSION(self.level));
            lz4::block::compress(bytes, mode, false).map(|block| block.len())
        };
        let (first, rest) = data.split_at(data.len().min(BLOCK));
        let mut length = block(first)?;
        for bytes in rest.chunks(BLOCK) {
            run.check()?;
            length += block(bytes)?;
        }
        Ok(length as f64)
    }

    fn cost_ns(&self, bytes: u64) -> u64 {
        300 + 2 * bytes
    }
}

fn feed<W: Write>(mut encoder: W, data: &[u8], run: &Run) -> Result<W> {
    for piece in data.chunks(32 * 1024) {
        run.check()?;
        encoder.write_all(piece)?;
    }
    Ok(encoder)
}

struct Counter(usize);

impl Write for Counter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
