import { Ajv, type Options } from "ajv";
import { Ajv2019 } from "ajv/dist/2019.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import { valueAt } from "../json/values.js";

export interface Dialect {
  readonly metaSchemaId: string;
  readonly Engine: new (options: Options) => Ajv;
}

const DRAFT_7: Dialect = { metaSchemaId: "http://json-schema.org/draft-07/schema", Engine: Ajv };

export const DIALECTS: readonly Dialect[] = [
  DRAFT_7,
  { metaSchemaId: "https://json-schema.org/draft/2019-09/schema", Engine: Ajv2019 },
  { metaSchemaId: "https://json-schema.org/draft/2020-12/schema", Engine: Ajv2020 },
];

/** The dialect that a schema's `$schema` names, however it spells the scheme and the final #. */
export function dialectOf(schema: unknown): Dialect {
  const label = valueAt(schema, ["$schema"]);
  if (label === undefined) return DRAFT_7;
  const bare = (id: string): string => id.replace(/^https?:|#$/g, "");
  const dialect = DIALECTS.find(({ metaSchemaId }) => bare(metaSchemaId) === bare(String(label)));
  if (dialect) return dialect;
  throw new Error(
    `its $schema, ${JSON.stringify(label)}, is an unknown dialect; use draft 7, 2019-09 or 2020-12`,
  );
}
