// A backup is a gzipped tar. The manifest comes first, and every other path is as in the home.

export const MANIFEST_FILE = "tenon-backup.json";
export const FORMAT = 1;

export interface Manifest {
  readonly format: number;
  readonly version: string;
  readonly createdAt: string;
  /** Where the home was. */
  readonly home: string;
  /** The name of the PostgreSQL database that the backup's SQLite file was made from, if it was. */
  readonly postgres?: string | undefined;
  /** The targets of symbolic links, by their paths. They are not in the tar, so that nothing is written through one. */
  readonly links: Readonly<Record<string, string>>;
}
