kubejoin_ignore_faults: false
kubejoin_update: true
kubejoin_update_flags: []
