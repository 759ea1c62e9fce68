# Goes on top of the other files, and lets the exporter read the kernel's log.
services:
  clexporter:
    # Only root keeps the capabilities. The second lets it write the state, which is another user's.
    user: "0"
    cap_add: [SYSLOG, DAC_OVERRIDE]
    devices: ["/dev/kmsg:/dev/kmsg:r"]
