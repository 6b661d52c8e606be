import { type MantineColorScheme, Menu, Text, useMantineColorScheme } from "@mantine/core";
import { Check, ChevronsUpDown, CircleUser, LogOut, type LucideIcon, Monitor, Moon, Sun } from "lucide-react";
import type { ReactNode } from "react";
import { signOut, useIdentity } from "../api/session.js";
import { notifyFailure } from "../ui/notify.js";
import { mayDiscardWork } from "../ui/unsaved.js";

const SCHEMES: readonly [MantineColorScheme, string, LucideIcon][] = [
  ["light", "Light", Sun],
  ["dark", "Dark", Moon],
  ["auto", "System", Monitor],
];

async function leave(): Promise<void> {
  if (await mayDiscardWork())
    await signOut().catch((error) => notifyFailure("Signed out in this browser only", error));
}

export function AccountMenu(): ReactNode {
  const { principal, tokenId } = useIdentity();
  const { colorScheme, setColorScheme } = useMantineColorScheme();
  return (
    <Menu position="top-start" width="target" shadow="md">
      <Menu.Target>
        <button type="button" className="nav-item" aria-label={`Account: ${principal}`}>
          <CircleUser size={17} aria-hidden />
          <Text span truncate flex={1} fw={500}>
            {principal}
          </Text>
          <ChevronsUpDown size={14} aria-hidden />
        </button>
      </Menu.Target>
      <Menu.Dropdown>
        <Menu.Label>Appearance</Menu.Label>
        {SCHEMES.map(([scheme, label, Icon]) => (
          <Menu.Item
            key={scheme}
            leftSection={<Icon size={15} aria-hidden />}
            rightSection={scheme === colorScheme && <Check size={14} aria-hidden />}
            aria-current={scheme === colorScheme}
            onClick={() => setColorScheme(scheme)}
          >
            {label}
          </Menu.Item>
        ))}
        <Menu.Divider />
        {tokenId && <Menu.Label style={{ overflowWrap: "anywhere" }}>Token {tokenId}</Menu.Label>}
        <Menu.Item leftSection={<LogOut size={15} aria-hidden />} onClick={leave}>
          Sign out
        </Menu.Item>
      </Menu.Dropdown>
    </Menu>
  );
}
