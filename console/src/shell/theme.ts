import { type CSSVariablesResolver, createTheme } from "@mantine/core";

export const theme = createTheme({
  primaryColor: "indigo",
  primaryShade: { light: 8, dark: 7 },
  defaultRadius: "md",
  radius: { md: "0.4375rem" },
  cursorType: "pointer",
  respectReducedMotion: true,
  fontFamily: 'system-ui, -apple-system, "Segoe UI", Roboto, "Noto Sans", "Liberation Sans", sans-serif',
  colors: {
    dark: [
      "#e4e6eb",
      "#c3c7cf",
      "#a0a6b1",
      "#7d8491",
      "#383c45",
      "#2b2e36",
      "#23262c",
      "#1b1d22",
      "#15171b",
      "#0f1013",
    ],
  },
  headings: {
    fontWeight: "600",
    sizes: {
      h1: { fontSize: "1.375rem", lineHeight: "1.3" },
      h2: { fontSize: "1.0625rem", lineHeight: "1.35" },
      h3: { fontSize: "0.9375rem", lineHeight: "1.4" },
    },
  },
  // By name, since importing a component here would put it into the first load.
  components: {
    Anchor: { defaultProps: { inherit: true } },
    Badge: { defaultProps: { variant: "default", radius: "sm", tt: "none", fw: 500 } },
    Card: { defaultProps: { withBorder: true } },
    Drawer: { defaultProps: { closeButtonProps: { "aria-label": "Close" } } },
    Modal: { defaultProps: { centered: true, closeButtonProps: { "aria-label": "Close" } } },
    Table: { defaultProps: { verticalSpacing: "xs", horizontalSpacing: "sm" } },
    Text: { defaultProps: { size: "sm" } },
    Tooltip: { defaultProps: { openDelay: 300, events: { hover: true, focus: true, touch: false } } },
  },
});

/** Mantine's own dimmed and error colours have too little contrast for small text. */
export const cssVariables: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    "--mantine-color-text": "#1a1d23",
    "--mantine-color-dimmed": "#5f6672",
    "--mantine-color-placeholder": "#737a86",
    "--mantine-color-error": "#c92a2a",
    "--line": "#e3e5ea",
    "--subtle": "#f7f8fa",
    "--hover": "#eceef2",
    "--code-key": "#364fc7",
    "--code-string": "#1f7a37",
    "--code-number": "#b4460b",
  },
  dark: {
    "--mantine-color-error": "#ff8787",
    "--line": "#2e313a",
    "--subtle": "#15171b",
    "--hover": "#262930",
    "--code-key": "#91a7ff",
    "--code-string": "#8ce99a",
    "--code-number": "#ffc078",
  },
});
