// A server, and sessions whose target it is.
#include "transcript.h"

// A ServerDef: task 0 of the job "ps", at a free port of loopback.
#define SERVER_DEF "\x0a\x17\x0a\x15\x0a\x02ps\x12\x0f\x08\x00\x12\x0b" "127.0.0.1:0" "\x12\x02ps\x2a\x04grpc"

static TF_Session* connect_to(TF_Graph* g, TF_SessionOptions* options) {
  TF_Session* session = TF_NewSession(g, options, status);
  MUST();
  return session;
}

int main(void) {
  TF_NewServer(BYTES("\xff"), status);
  code("a damaged ServerDef");
  TF_NewServer(NONE, status);
  code("an empty ServerDef");
  TF_Server* server = TF_NewServer(BYTES(SERVER_DEF), status);
  MUST();
  TF_ServerStart(server, status);
  code("start");

  TF_Graph* g = TF_NewGraph();
  TF_Output none = {NULL, 0}, v = variable(g, "v"), read = read_variable(g, "read", v);
  const TF_Operation* assign = APPLY(g, "AssignVariableOp", "assign", v, constant(g, "pair", FLOATS(1, 2))).oper;
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_SetTarget(options, TF_ServerTarget(server));
  TF_Session* session = connect_to(g, options);
  TF_SessionRun(session, NULL, NULL, NONE, NULL, NONE, &assign, 1, NULL, status);
  code("assign");
  TF_DeviceList* devices = TF_SessionListDevices(session, status);
  printf("device: %s\n", TF_DeviceListName(devices, 0, status));
  TF_DeleteDeviceList(devices);
  TF_DeleteSession(session, status);

  session = connect_to(g, options);
  show_run("in another session", session, none, NULL, read);
  TF_Reset(options, NONE, status);
  code("reset");
  show_run("in a session that was reset", session, none, NULL, read);
  TF_DeleteSession(session, status);

  TF_ServerStop(server, status);
  code("stop");
  TF_ServerJoin(server, status);
  code("join");
  TF_ServerStart(server, status);
  code("start again");
  TF_DeleteServer(server);
  TF_DeleteSessionOptions(options);
  TF_DeleteGraph(g);
}
