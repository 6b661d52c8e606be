import { type Timestamp, timestampFromDate } from "@bufbuild/protobuf/wkt";

/** When a day such as "2030-01-31" begins in the browser's zone. Undefined for any other text. */
export function startOfDay(day: string | undefined, daysLater = 0): Timestamp | undefined {
  if (!day || !/^\d{4}-\d\d-\d\d$/.test(day)) return undefined;
  const date = new Date(`${day}T00:00`);
  date.setDate(date.getDate() + daysLater);
  return Number.isNaN(date.getTime()) ? undefined : timestampFromDate(date);
}

/** The first moment after that day. */
export function endOfDay(day: string | undefined): Timestamp | undefined {
  return startOfDay(day, 1);
}
