// The colour of each system, and the key that explains it.

// By the first word of the Atlas type.
const SYSTEMS = new Map(
  Object.entries({
    hive: { name: "Hive or Glue", colour: "#7c5cdb" },
    aws: { name: "S3", colour: "#2f9e5b" },
    gcs: { name: "Cloud Storage", colour: "#2f9e5b" },
    gcp: { name: "Cloud Storage", colour: "#2f9e5b" },
    bigquery: { name: "BigQuery", colour: "#2b7de9" },
    clickhouse: { name: "ClickHouse", colour: "#c98a04" },
    rdbms: { name: "SQL database", colour: "#0e8aa3" },
    kafka: { name: "Kafka", colour: "#525f75" },
    mongodb: { name: "MongoDB", colour: "#4d8b31" },
    redis: { name: "Redis", colour: "#d6453d" },
  }),
);
const OTHER_SYSTEM = { name: "Other", colour: "#c2508f" };

function systemOf(asset) {
  return SYSTEMS.get(asset.type.split("_")[0]) ?? OTHER_SYSTEM;
}

function showKey(assets) {
  const colours = new Map(assets.map(systemOf).map(({ name, colour }) => [name, colour]));
  for (const [name, colour] of d3.sort(colours, ([name]) => name).reverse()) {
    const entry = d3.select("#key").insert("li", ":first-child");
    add(entry, "span", { class: "swatch" }).style("--system", colour);
    entry.append("span").text(name);
  }
  d3.select("#key-switch button").on("click", ({ target }) => (target.ariaExpanded = target.ariaExpanded === "false"));
}
