name: shop
profile: deltad
flags:
  send_anonymous_usage_stats: false
