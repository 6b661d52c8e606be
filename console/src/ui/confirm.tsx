import { Button, Group, Modal, Text } from "@mantine/core";
import { type ReactNode, useEffect, useState } from "react";

export interface Question {
  readonly title: string;
  /** What will happen, and whether it can be undone. */
  readonly body: ReactNode;
  /** The verb on the button, such as "Remove". */
  readonly action: string;
  /** False for an act that destroys nothing. */
  readonly destructive?: boolean;
}

interface Asked extends Question {
  readonly answer: (agreed: boolean) => void;
}

let show: ((asked: Asked) => void) | undefined;

/** Gives true if the person agrees. */
export function confirm(question: Question): Promise<boolean> {
  return new Promise((answer) => (show ? show({ ...question, answer }) : answer(false)));
}

/** The shell mounts it once. */
export function ConfirmDialog(): ReactNode {
  // The question stays while the dialog fades.
  const [asked, setAsked] = useState<Asked>();
  const [isOpen, setOpen] = useState(false);
  useEffect(() => {
    show = (next) => {
      setAsked(next);
      setOpen(true);
    };
    return () => {
      show = undefined;
      setOpen(false);
    };
  }, []);
  // A question that another replaces counts as declined.
  useEffect(() => () => asked?.answer(false), [asked]);
  const close = (agreed: boolean): void => {
    setOpen(false);
    asked?.answer(agreed);
  };
  return (
    <Modal opened={isOpen} onClose={() => close(false)} title={asked?.title} zIndex={250}>
      <Text component="div" className="prose">
        {asked?.body}
      </Text>
      <Group justify="flex-end" gap="xs" mt="lg">
        <Button variant="default" data-autofocus onClick={() => close(false)}>
          Cancel
        </Button>
        <Button color={asked?.destructive === false ? undefined : "red"} onClick={() => close(true)}>
          {asked?.action}
        </Button>
      </Group>
    </Modal>
  );
}
