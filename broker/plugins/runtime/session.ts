import type { CommandOutput, PluginContext } from "#gen/plugin";
import type { Progress, ServiceKind, ToolExecutionContext } from "#gen/tools";
import { Code, TenonError } from "#sdk/errors";
import type { Limits } from "../../base/config/limits.js";
import { brokerError, hasReason, tooLarge } from "../../base/errors.js";
import type { Json } from "../../base/json/binary.js";
import type { OpenCall } from "../../tools/open-call.js";
import type { Execution } from "../../tools/tool.js";
import type { Launch, Settings } from "./launch.js";
import { type Answer, type AnswerOf, type Request, wrongAnswer } from "./link.js";
import type { PluginSecrets } from "./secrets.js";
import { Watchdog } from "./watchdog.js";

export interface CommandRun {
  readonly call: OpenCall;
  readonly name: string;
  readonly args: string[];
  readonly workingDirectory: string;
  output(output: CommandOutput): void;
  progress(progress: Progress): void;
  exit(code: number): void;
}

interface LoadHook {
  readonly call: OpenCall;
  readonly loadJson: string;
  answered(json: string): void;
}

export interface SessionDeps {
  readonly limits: Limits;
  /** The services that a plugin may call. */
  services(): ServiceKind[];
}

/** One request made for an open call. */
interface Exchange<Case extends Answer["case"]> {
  readonly call: OpenCall;
  /** What decides the request's size. */
  readonly payload: Json;
  readonly expects: Case;
  readonly orExpects?: Case;
  /** A hook has a short deadline, and missing it does not mean that the plugin is broken. */
  readonly isHook?: boolean;
  request(context: ToolExecutionContext): Request;
  update(answer: Answer): void;
  answered(value: AnswerOf<Case>): void;
}

/** Sends calls, commands and hooks to an active process. A failed call and a broken plugin are told apart here. */
export class Session {
  readonly launch: Launch;
  readonly watchdog: Watchdog;
  #told: Settings | undefined;
  readonly #deps: SessionDeps;
  readonly #secrets: PluginSecrets;

  constructor(launch: Launch, secrets: PluginSecrets, deps: SessionDeps) {
    this.launch = launch;
    this.watchdog = new Watchdog(launch, deps.limits);
    this.#deps = deps;
    this.#secrets = secrets;
  }

  execute(execution: Execution, release: () => void): void {
    const { call, tool, acceptsBinary } = execution;
    const { name, readsWorkflowState } = tool.definition;
    const workflowStateJson = readsWorkflowState ? call.workflowStateJson : "";
    const input =
      this.launch.hello?.acceptsBinary && !workflowStateJson ? execution.input : String(execution.input);
    const isText = typeof input === "string";
    this.#exchange(release, {
      call,
      payload: isText ? input + workflowStateJson : input,
      expects: "resultJson",
      orExpects: "result",
      request: (context) => ({
        case: "execute",
        value: {
          $typeName: "tenon.v1.Execute",
          name,
          namespace: tool.registeredNamespace,
          inputJson: isText ? input : "",
          input: isText ? undefined : input.payload,
          acceptsBinary,
          context: workflowStateJson ? { ...context, workflowStateJson } : context,
        },
      }),
      update: (answer) => {
        if (answer.case === "progress") execution.progress(answer.value);
      },
      answered: (output) => execution.succeed(output, this.#secrets),
    });
  }

  runCommand(run: CommandRun, release: () => void): void {
    const { call, name, args, workingDirectory } = run;
    this.#exchange(release, {
      call,
      // Each argument takes up to four more bytes on the wire.
      payload: [workingDirectory, ...args].join("\0\0\0\0"),
      expects: "exitCode",
      request: (context) => ({ case: "runCommand", value: { name, args, workingDirectory, context } }),
      update: (answer) => {
        if (!call.isOpen) return;
        if (answer.case === "commandOutput") run.output(answer.value);
        else if (answer.case === "progress") run.progress(answer.value);
      },
      answered: (code) => {
        if (call.finish()) run.exit(code);
      },
    });
  }

  onLoad({ call, loadJson, answered }: LoadHook, release: () => void): void {
    this.#exchange(release, {
      call,
      payload: loadJson,
      expects: "resultJson",
      isHook: true,
      request: (context) => ({ case: "onLoad", value: { loadJson, context } }),
      update: () => {},
      answered,
    });
  }

  /** Returns the plugin's part of the status, unchecked. */
  async onStatus(statusJson: string): Promise<string> {
    const request: Request = { case: "onStatus", value: { statusJson } };
    try {
      return await this.launch.link.ask(request, "resultJson", this.#deps.limits.hookTimeoutMs);
    } catch (error) {
      // The status must not hang on a breakpoint, so it goes without this part. The plugin is not held to blame.
      if (this.launch.suspension && hasReason(error, "NO_ANSWER")) return "{}";
      throw error;
    }
  }

  /** The config and secrets that it was last told of. */
  get settings(): Settings | undefined {
    return this.#told ?? this.launch.settings;
  }

  changeContext(context: PluginContext): void {
    this.#told = context;
    this.launch.link.notify({ case: "contextChanged", value: context });
  }

  /** Settles once the process has read all that it was sent, or has ended, or the hook timeout has passed. */
  async caughtUp(): Promise<void> {
    const request: Request = { case: "healthCheck", value: {} };
    await this.launch.link.ask(request, "health", this.#deps.limits.hookTimeoutMs).catch(() => {});
  }

  #exchange<Case extends Answer["case"]>(release: () => void, exchange: Exchange<Case>): void {
    const { call, payload } = exchange;
    const { link } = this.launch;
    if (!link.receiveLimit.fits(payload)) {
      const limit = `${link.receiveLimit.bytes} bytes in a message (its Hello's max_receive_bytes)`;
      call.fail(tooLarge(`The input of ${call.label} is too large for its plugin, which takes ${limit}`));
      release();
      return;
    }

    let cancelAnswered: (() => void) | undefined;
    const settle = (outcome: Answer | TenonError): void => {
      call.onAbandoned = undefined;
      cancelAnswered?.();
      if (outcome instanceof TenonError)
        call.fail(link.closedWith(outcome) ? outcome : this.#toolFailure(outcome));
      else if (outcome.case === exchange.expects || (outcome.case && outcome.case === exchange.orExpects))
        exchange.answered(outcome.value as AnswerOf<Case>);
      else call.fail(wrongAnswer(outcome, exchange.expects));
      this.watchdog.callEnded();
      release();
    };
    const id = link.request({ call, update: exchange.update, settle }, payload.length, (callId) =>
      exchange.request(this.#contextOf(call, callId)),
    );
    call.sent = true;
    call.onAbandoned = () => {
      if (!link.cancel(id)) queueMicrotask(release);
      else cancelAnswered = exchange.isHook ? this.watchdog.expectLateHook() : this.watchdog.expectAnswer();
      this.watchdog.callEnded();
    };
  }

  #contextOf(call: OpenCall, callId: string): ToolExecutionContext {
    return {
      $typeName: "tenon.v1.ToolExecutionContext",
      callId,
      caller: call.caller.principal.id,
      stackId: call.stackId,
      timeoutMs: Math.max(1, Math.ceil(call.deadline - Date.now())),
      thinkingMode: call.thinkingMode,
      workflowStateJson: "",
      services: this.#deps.services(),
      traceparent: call.traceparent,
    };
  }

  /** The plugin's own reason is replaced, so that a caller can tell a tool's errors from the broker's. */
  #toolFailure({ code, message, violations, detailsJson }: TenonError): TenonError {
    return brokerError("TOOL_FAILED", message || `The tool failed with the code ${Code[code]}`, {
      code,
      violations,
      detailsJson,
    });
  }
}
