repo:
  namespace: perfloom
