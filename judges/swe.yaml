extends: custom
