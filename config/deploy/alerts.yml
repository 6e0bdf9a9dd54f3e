# Prometheus alert rules. Scrape each node's /metrics as the job `askbridge`, with an admin's token.
groups:
  - name: askbridge
    rules:
      - alert: AskbridgeDown
        expr: up{job="askbridge"} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not answer"}
      - alert: AskbridgeStoreDown
        expr: askbridge_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot reach its store, and takes no ask or answer"}
      - alert: AskbridgeConnectionDown
        expr: max by (connection) (askbridge_connection_receiving) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Presses on {{ $labels.connection }} do not arrive; run askbridge doctor"}
      - alert: AskbridgeDeliveriesFail
        expr: sum by (connection) (increase(askbridge_delivery_failures_total[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: "Cards cannot be posted on {{ $labels.connection }}; see the inbox's admin view"}
      - alert: AskbridgeCallsFail
        expr: sum by (connection) (rate(askbridge_failed_calls_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Calls to {{ $labels.connection }} keep failing, so cards are late"}
      - alert: AskbridgeDeliveriesLag
        expr: histogram_quantile(0.9, sum by (connection, le) (rate(askbridge_delivery_lag_seconds_bucket[10m]))) > 30
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Cards on {{ $labels.connection }} take over 30 s; spread the asks over more chats"}
      - alert: AskbridgeAskWaitsLong
        expr: max(askbridge_oldest_open_ask_age_seconds) > 86400
        labels: {severity: info}
        annotations: {summary: "An ask has been open for more than a day"}
      - alert: AskbridgeRefusesRequests
        expr: sum by (instance, limit) (rate(askbridge_refusals_total[5m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} is at its limit on {{ $labels.limit }}"}
