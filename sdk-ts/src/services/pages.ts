type FetchPage<Page> = (pageToken: string) => Promise<Page>;

/** The pages of a list, each fetched when the one before has been used. */
export async function* pages<Page extends { nextPageToken: string }>(
  fetchPage: FetchPage<Page>,
): AsyncGenerator<Page> {
  let pageToken = "";
  do {
    const page = await fetchPage(pageToken);
    yield page;
    pageToken = page.nextPageToken;
  } while (pageToken !== "");
}

/** Every item of a list that comes in pages. */
export async function allPages<Page extends { nextPageToken: string }, Item>(
  fetchPage: FetchPage<Page>,
  itemsOf: (page: Page) => Item[],
): Promise<Item[]> {
  const items: Item[][] = [];
  for await (const page of pages(fetchPage)) items.push(itemsOf(page));
  return items.flat();
}
