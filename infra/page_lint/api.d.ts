// The types of the `api` object in shell/api.js. A call's path selects its query, its body and its answer from
// openapi.d.ts, which is generated from the API's OpenAPI document at each check.
import type { components, paths } from "./openapi";

type Method = "get" | "post" | "put" | "patch" | "delete";

/** Whether one segment of a path fits a route's. Anything fits a parameter such as `{barn}`. */
type SegmentFits<Segment, Pattern> = Pattern extends `{${string}}` ? true : Segment extends Pattern ? true : false;

/** Whether a path fits a route, segment by segment. */
type PathFits<Path, Route> = Route extends `${infer Pattern}/${infer RouteRest}`
  ? Path extends `${infer Segment}/${infer PathRest}`
    ? SegmentFits<Segment, Pattern> extends true
      ? PathFits<PathRest, RouteRest>
      : false
    : false
  : Path extends `${string}/${string}`
    ? false
    : SegmentFits<Path, Route>;

/** The operation that a method and a path name, or `never`. */
type Operation<M extends Method, Path extends string> = {
  [Route in keyof paths]: PathFits<`/api/v1/${Path}`, Route> extends true ? NonNullable<paths[Route][M]> : never;
}[keyof paths];

/** The path itself if the API has it. Otherwise a sentence, which the compiler shows in its error. */
type KnownPath<M extends Method, Path extends string> = [Operation<M, Path>] extends [never]
  ? `The API has no ${Uppercase<M>} route like this`
  : Path;

type Json<Message> = Message extends { content: { "application/json": infer Value } } ? Value : null;

type Answer<Op> = Op extends { responses: infer Responses }
  ? Json<Responses[keyof Responses & (200 | 201 | 202 | 204)]>
  : never;

/** A query may hold empty values, since `queryString` leaves them out. */
type Query<Op> = Op extends { parameters: { query?: infer Names } }
  ? { [Name in keyof Names]?: Names[Name] | "" | null }
  : never;

/** The generator marks a field that has a default as present. That is true of an answer, but not of a request. */
type DeepPartial<Value> = Value extends object ? { [Name in keyof Value]?: DeepPartial<Value[Name]> } : Value;

type Body<Op> = Op extends { requestBody?: infer Request }
  ? NonNullable<Request> extends { content: { "application/json": infer Value } }
    ? DeepPartial<Value>
    : Blob
  : never;

type Row<Page> = Page extends { items: (infer Item)[] } ? Item : never;

type CallWithoutBody<M extends Method> = <Path extends string>(
  path: KnownPath<M, Path>,
  query?: Query<Operation<M, Path>>,
) => Promise<Answer<Operation<M, Path>>>;

type CallWithBody<M extends Method> = <Path extends string>(
  path: KnownPath<M, Path>,
  body?: Body<Operation<M, Path>>,
  query?: Query<Operation<M, Path>>,
) => Promise<Answer<Operation<M, Path>>>;

declare global {
  /** One of the API's models by its name, as in `@param {Schema<"AlertRow">} alert`. */
  type Schema<Name extends keyof components["schemas"]> = components["schemas"][Name];

  interface ApiClient {
    get: CallWithoutBody<"get">;
    post: CallWithBody<"post">;
    put: CallWithBody<"put">;
    patch: CallWithBody<"patch">;
    delete: CallWithoutBody<"delete">;
    all<Path extends string>(
      path: KnownPath<"get", Path>,
      query?: Query<Operation<"get", Path>>,
    ): Promise<Row<Answer<Operation<"get", Path>>>[]>;
  }
}
