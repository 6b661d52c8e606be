import { createRoute } from "@tanstack/react-router";
import { ShieldCheck } from "lucide-react";
import { TrustService } from "#gen/trust";
import { lazyPage, rootRoute, type Screen } from "../../routing/screen.js";
import { oneOf, searchParams, text } from "../../routing/search.js";

export const screen: Screen = {
  title: "Trust and access",
  icon: ShieldCheck,
  path: "/access",
  needs: [TrustService.method.getTrust],
};

const parent = createRoute({ getParentRoute: () => rootRoute, path: "/access" });

const sources = createRoute({
  getParentRoute: () => parent,
  path: "/",
  component: lazyPage(() => import("./trust/sources.js"), "SourcesPage"),
});

const source = createRoute({
  getParentRoute: () => parent,
  path: "sources/$source",
  component: lazyPage(() => import("./trust/source.js"), "SourcePage"),
});

const change = createRoute({
  getParentRoute: () => parent,
  path: "sources/$source/change",
  validateSearch: searchParams({ domain: text, score: text, evidence: text }),
  component: lazyPage(() => import("./trust/change.js"), "ChangeTrustPage"),
});

const suggestions = createRoute({
  getParentRoute: () => parent,
  path: "suggestions",
  component: lazyPage(() => import("./trust/suggestions.js"), "SuggestionsPage"),
});

const tokens = createRoute({
  getParentRoute: () => parent,
  path: "tokens",
  component: lazyPage(() => import("./tokens/list.js"), "TokensPage"),
});

const newToken = createRoute({
  getParentRoute: () => parent,
  path: "tokens/new",
  component: lazyPage(() => import("./tokens/new.js"), "NewTokenPage"),
});

const sessions = createRoute({
  getParentRoute: () => parent,
  path: "sessions",
  component: lazyPage(() => import("./sessions.js"), "SessionsPage"),
});

const rules = createRoute({
  getParentRoute: () => parent,
  path: "rules",
  component: lazyPage(() => import("./rules.js"), "RulesPage"),
});

const audit = createRoute({
  getParentRoute: () => parent,
  path: "audit",
  validateSearch: searchParams({
    kind: oneOf("admin", "trust", "refusal"),
    principal: text,
    from: text,
    to: text,
  }),
  component: lazyPage(() => import("./audit.js"), "AuditPage"),
});

export const route = parent.addChildren([
  sources,
  source,
  change,
  suggestions,
  tokens,
  newToken,
  sessions,
  rules,
  audit,
]);
