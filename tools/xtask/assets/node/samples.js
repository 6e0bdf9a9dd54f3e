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
