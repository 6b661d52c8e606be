/** Whether `path` is the folder `dir` or lies below it. Links are not followed. */
export function isWithin(dir: string, path: string): boolean {
  return `${path}/`.startsWith(`${dir}/`);
}
