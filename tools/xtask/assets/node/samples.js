export const deploy = {
  source: "shop-api, branch main",
  details: "All **214 tests** pass on `v1.4.0`. The migration adds one index and takes about 40 s.",
  questions: [{
    question: "Where should v1.4 go first?",
    options: [
      { label: "Staging", description: "Soak overnight, then promote", recommended: true },
      { label: "Production", description: "Straight to all regions" },
    ],
  }],
};

export const plan = {
  source: "billing, branch retry-policy",
  timeout_seconds: 14400,
  questions: [
    {
      id: "backoff", header: "Backoff", question: "How should failed charges be retried?",
      options: [
        { label: "Exponential", description: "Gentle on the provider", preview: "```toml\n[retry]\nfirst = \"30s\"\nfactor = 2\nlimit = 6\n```\nGives up after **31 minutes**." },
        { label: "Fixed", description: "Easier to explain", preview: "```toml\n[retry]\nevery = \"5m\"\nlimit = 6\n```" },
      ],
    },
    { id: "notify", header: "Notify", question: "Who hears of a final failure?", multi_select: true, options: ["Customer", "Support", "Finance"] },
    { id: "rollout", header: "Rollout", question: "When should it ship?", options: ["Today", "Monday"] },
    { id: "name", header: "Flag", question: "What should the feature flag be called?" },
  ],
};

export const release = {
  source: "shop-api, branch main",
  quorum: 2,
  question: "Ship the new retry limit tonight?",
  options: ["Ship it", "Wait for Monday"],
  attachments: [
    { name: "retry.diff", text: "@@ -12,3 +12,3 @@\n fn limit() -> u32 {\n-    3\n+    6\n }\n" },
    { name: "tests.log", text: "running 214 tests\ntest result: ok. 214 passed\n" },
  ],
};

export const simple = (question, more = {}) => ({ question, options: ["Yes", "No"], ...more });

export const migration = {
  source: "orders, branch split-table",
  allow_comments: true,
  allow_files: true,
  timeout_seconds: 600,
  details: [
    "The dry run is done. It locks `orders` for the last step only.",
    "| Step | Rows | Time |\n|---|--:|--:|\n| Copy | 4,210,337 | 11 min |\n| Swap | 0 | 2 s |",
    "```sql\nALTER TABLE orders_v2 ADD FOREIGN KEY (customer_id) REFERENCES customers (id) NOT VALID;\n```",
  ].join("\n\n"),
  question: "Run the migration tonight?",
  options: [{ label: "Run it at 02:00", recommended: true }, "Wait for the weekend"],
};

export const notes = { source: "billing, branch retry-policy", timeout_seconds: 5400, question: "Is this release note right?", proposal: "Failed charges are now retried six times, over 31 minutes." };
export const replicas = { source: "search, branch scale-out", timeout_seconds: 7200, question: "How many replicas?", type: "integer", min: 1, max: 2000 };
export const permission = { kind: "permission", source: "orders", question: "Run this command?", details: "```sh\npsql -c 'DROP TABLE orders_tmp'\n```", options: ["Allow", "Deny"] };
