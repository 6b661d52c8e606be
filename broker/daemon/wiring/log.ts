import { appendFileSync } from "node:fs";
import { type DestinationStream, type Logger, pino } from "pino";
import type { Config } from "../../base/config/config.js";
import { spellOutControls } from "../../base/controls.js";
import type { Home } from "../../base/home/home.js";
import { LogFile } from "../../base/log-file.js";

/** One JSON record a line, in the home and perhaps on a stream too. */
export function openDaemonLog(
  home: Home,
  config: Config,
  stream: DestinationStream | undefined,
): { log: Logger; close(): Promise<void> } {
  const file = new LogFile(home.daemonLogFile, config.limits.maxLogFileBytes);
  const write = (record: string): void => {
    // JSON leaves the controls above U+007E as they are.
    const line = spellOutControls(record);
    file.write(line);
    stream?.write(line);
  };
  const log = pino(
    {
      level: config.logLevel,
      base: { pid: process.pid },
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    },
    { write },
  );
  // The log's own writes would not finish before the process ends.
  const recordCrash = (error: Error): void => {
    appendFileSync(
      home.daemonLogFile,
      `${JSON.stringify({ level: "fatal", msg: "crashed", stack: error.stack })}\n`,
    );
  };
  process.on("uncaughtExceptionMonitor", recordCrash);
  const close = (): Promise<void> => {
    process.off("uncaughtExceptionMonitor", recordCrash);
    log.info("stopped");
    return file.close();
  };
  return { log, close };
}
