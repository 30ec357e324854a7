// Writes a zip file without compression. Browsers have no call for it, and the review loads no library.

const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, byte) => {
  for (let bit = 0; bit < 8; bit += 1) byte = (byte >>> 1) ^ (byte & 1 ? 0xedb88320 : 0);
  return byte;
});
const NEW_YEAR_1980 = 0x21;

export const utf8 = (text) => new TextEncoder().encode(text);

export const crc32 = (bytes) => ~bytes.reduce((crc, byte) => (crc >>> 8) ^ CRC_TABLE[(crc ^ byte) & 255], -1) >>> 0;

// Takes pairs of an ASCII name and bytes, and returns the parts of a Blob.
export function zipped(files) {
  const halves = (number) => [number & 0xffff, number >>> 16];
  const record = (...words) => Uint8Array.from(words.flat().flatMap((word) => [word & 255, word >> 8]));
  const [contents, directory] = [[], []];
  let [offset, listed] = [0, 0];
  for (const [name, bytes] of files) {
    const size = halves(bytes.length);
    const common = [20, 0, 0, 0, NEW_YEAR_1980, ...halves(crc32(bytes)), ...size, ...size, name.length, 0];
    contents.push(record(0x4b50, 0x0403, common), name, bytes);
    directory.push(record(0x4b50, 0x0201, 20, common, 0, 0, 0, halves(0), halves(offset)), name);
    offset += 30 + name.length + bytes.length;
    listed += 46 + name.length;
  }
  const end = record(0x4b50, 0x0605, 0, 0, files.length, files.length, halves(listed), halves(offset), 0);
  return [...contents, ...directory, end];
}
