import { NativeSelect, Text } from "@mantine/core";
import { useMediaQuery } from "@mantine/hooks";
import { getRouteApi, Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { formatCount } from "../../text/format.js";
import { VirtualList } from "../../ui/virtual-list.js";
import type { Category } from "./filter.js";
import styles from "./tools.module.css";

const route = getRouteApi("/tools/");
const ALL = "All tools";

interface CategoriesProps {
  readonly categories: readonly Category[];
  readonly chosen: string;
}

export function Categories({ categories, chosen }: CategoriesProps): ReactNode {
  const { q } = route.useSearch();
  const navigate = route.useNavigate();
  const isNarrow = useMediaQuery("(width < 62em)", false, { getInitialValueInEffect: false });
  if (isNarrow)
    return (
      <NativeSelect
        aria-label="Category"
        value={chosen}
        data={categories.map(({ name, count }) => ({
          value: name,
          label: `${name || ALL} (${formatCount(count)})`,
        }))}
        onChange={({ target }) =>
          navigate({ to: "/tools", search: { q, category: target.value || undefined } })
        }
      />
    );
  return (
    <div className={styles.categories}>
      <VirtualList label="Categories" items={categories} itemKey={({ name }) => name} rowHeightPx={34}>
        {({ name, count }) => (
          <Link
            to="/tools"
            search={{ q, category: name || undefined }}
            activeOptions={{ exact: true }}
            className={`nav-item ${styles.category}`}
          >
            <Text span inherit truncate flex={1}>
              {name || ALL}
            </Text>{" "}
            <Text span size="xs">
              {formatCount(count)}
            </Text>
          </Link>
        )}
      </VirtualList>
    </div>
  );
}
