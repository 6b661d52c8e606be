import { ToolService } from "#gen/tools";
import { connect } from "#sdk";
import { Channel } from "#sdk/wire/channel";
import { scratchTenon } from "../../../scripts/scratch-home.js";
import { compare } from "../harness.js";
import { startBareEcho } from "../peers/bare-grpc.js";

const BYTES = 100;
const frame = { id: 42, tags: ["red", "green"], text: "" };
const input = { ...frame, text: "x".repeat(BYTES - JSON.stringify(frame).length) };

const tenon = scratchTenon();
await tenon("start", "--plugins", "test/bench/plugins");
const address = (await tenon("address")).trim();

const bare = await startBareEcho();
const channel = new Channel(address);
const tools = channel.stub(ToolService);
const client = connect({ address, token: "" });

async function callTool(): Promise<unknown> {
  const { outputJson } = await tools.callTool({ tool: "echo.echo", inputJson: JSON.stringify(input) });
  return JSON.parse(outputJson);
}

await compare(
  `Echo of a ${BYTES}-byte object`,
  [
    { name: "Bare grpc-js unary echo", call: () => bare.echo(input) },
    { name: "CallTool", call: callTool },
    { name: "Pipeline, by the SDK client", call: () => client.call("echo.echo", input) },
  ],
  input,
);

bare.close();
channel.close();
client.close();
await tenon("stop");
