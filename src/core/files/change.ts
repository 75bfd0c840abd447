/** How one path differs from the base. Each side is a content id, or undefined where the path is absent. */
export interface Change {
  path: string;
  before: string | undefined;
  after: string | undefined;
}
