// The parts of a tar file, for those who choose each of its members themselves.
import { Header, Pax } from "tar";

interface Member {
  /** A folder's ends with a slash. */
  readonly path: string;
  readonly type: "File" | "Directory" | "SymbolicLink";
  readonly linkpath?: string;
  readonly mode: number;
  readonly size: number;
  readonly mtime: Date;
}

export const BLOCK_BYTES = 512;
export const END_OF_TAR: Buffer = Buffer.alloc(2 * BLOCK_BYTES);
/** A header has eleven octal digits for the size. */
const MAX_PLAIN_SIZE = 8 ** 11 - 1;

export function tarHeader(member: Member): Buffer {
  const { path, linkpath, size } = member;
  const header = Buffer.alloc(BLOCK_BYTES);
  if (!new Header({ ...member, uid: 0, gid: 0 }).encode(header)) return header;
  const extended = new Pax({ path, ...(linkpath && { linkpath }), ...(size > MAX_PLAIN_SIZE && { size }) });
  return Buffer.concat([extended.encode(), header]);
}

/** What follows a content of this size. */
export function tarPadding(size: number): Buffer {
  return Buffer.alloc((BLOCK_BYTES - (size % BLOCK_BYTES)) % BLOCK_BYTES);
}
